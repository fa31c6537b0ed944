#include "frontend/operator_page.hpp"

#include "frontend/circle/operators.hpp"
#include "frontend/onnx/registry.hpp"
#include "graph/attribute_text.hpp"
#include "ops/operators.hpp"

namespace Mln {
namespace {

constexpr std::string_view opening = R"(# Operators

What mlnc imports, and the opcodes of its [graph](ir.md). `mlnc inspect MODEL` shows which of a model's operators are here.

This page is generated. After changing an operator or a rule, rewrite it with
`MLN_REGENERATE=1 ctest --test-dir build -R OperatorPage`.
)";

constexpr std::string_view onnx_opening = R"(
## ONNX

Each operator is supported from the opset given, up to opset {}. Inputs that decide a shape must follow from constants and
dimensions; `--value` freezes an input. A node with an attribute that mlnc does not know is refused.
)";

constexpr std::string_view opcode_opening = R"(
## Graph opcodes

`?` marks an optional operand, and `...` any number of them. An attribute without a default is required.
)";

std::string row(std::vector<std::string> cells) {
    for (std::string& cell : cells)
        for (size_t bar = 0; (bar = cell.find('|', bar)) != std::string::npos; bar += 2) cell.insert(bar, "\\");
    return "| " + join(cells, " | ") + " |\n";
}

std::string heading(const std::vector<std::string>& titles) {
    return "\n" + row(titles) + "|" + join(std::vector<std::string>(titles.size(), "---"), "|") + "|\n";
}

std::string onnx_section() {
    std::string text = fmt::format(onnx_opening, Onnx::newest_opset) + heading({"Operator", "From opset", "Limits"});
    for (const auto& [name, versions] : Onnx::all_rules())
        for (const auto& [since, rule] : versions) text += row({name, std::to_string(since), rule.limits});
    text +=
        "\nUnless [a provider supplies it](custom-operators.md), any other operator is refused by name, these by "
        "design:\n" +
        heading({"Operator", "Reason"});
    for (const Onnx::Refusal& refusal : Onnx::refusals()) text += row({join(refusal.names), refusal.reason});
    return text;
}

std::string circle_section() {
    std::string text = "\n## TFLite and Circle\n" + heading({"Operator", "Limits"});
    for (const auto& [name, limits] : Circle::operator_table()) text += row({name, limits});
    return text;
}

std::string operand_entry(const OperandSpec& operand) {
    using Count = OperandSpec::Count;
    return operand.name + (operand.count == Count::Any ? "..." : operand.count == Count::Optional ? "?" : "");
}

std::string attribute_entry(const AttributeSpec& attribute) {
    return "`" + attribute.name + (attribute.required ? "" : " = " + attribute_text(attribute.initial)) + "`";
}

std::string opcode_section() {
    std::map<std::string, std::string> rows;
    for (const auto& [opcode, definition] : builtin_operators()) {
        const std::string name(name_of(opcode));
        rows[name] =
            row({name, join_as(definition.operands, operand_entry), join_as(definition.attributes, attribute_entry)});
    }
    std::string text = std::string(opcode_opening) + heading({"Opcode", "Operands", "Attributes"});
    for (const auto& [name, line] : rows) text += line;
    return text;
}

}  // namespace

std::string operator_page() {
    return std::string(opening) + onnx_section() + circle_section() + opcode_section();
}

}  // namespace Mln
