#include "graph/custom.hpp"

#include <algorithm>

#include "loop/edit.hpp"
#include "loop/syntax.hpp"
#include "support/lexer.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

constexpr std::string_view left_out = "none";

/// As `quote`, but ASCII throughout, since options are often binary.
std::string bytes_text(const std::string& bytes) {
    std::string text;
    for (const unsigned char byte : quote(bytes))
        text += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
    return text;
}

std::string value_text(const CustomValue& value) {
    const auto integer = [](int64_t number) { return std::to_string(number); };
    const auto real = [](double number) { return Syntax::real_text(number); };
    return std::visit(
        Overloaded{
            [&](const std::vector<int64_t>& integers) { return "i64[" + join_as(integers, integer) + "]"; },
            [&](const std::vector<double>& reals) { return "f64[" + join_as(reals, real) + "]"; },
            [](const std::string& bytes) { return bytes_text(bytes); },
            [](const std::vector<std::string>& strings) { return "[" + join_as(strings, bytes_text) + "]"; },
        },
        value);
}

template <typename Item>
std::vector<Item> parse_list(Lexer& lexer, Item (Lexer::*item)()) {
    std::vector<Item> items;
    lexer.list("[", "]", [&] { items.push_back((lexer.*item)()); });
    return items;
}

CustomValue parse_option(Lexer& lexer) {
    if (lexer.accept("i64")) return parse_list(lexer, &Lexer::integer);
    if (lexer.accept("f64")) return parse_list(lexer, &Lexer::real);
    if (lexer.sees("[")) return parse_list(lexer, &Lexer::string);
    return lexer.string();
}

/// Reads an attribute that is a list with commas.
void for_each_item(const Node& node, const std::string& attribute, const std::function<void(Lexer&)>& item) {
    Lexer lexer(node.text(attribute), "<" + attribute + ">");
    for (bool is_first = true; !lexer.at_end(); is_first = false) {
        if (!is_first) lexer.expect(",");
        item(lexer);
    }
}

std::string kernel_name(const Node& node) {
    return fmt::format("{}{}_{}", custom_kernel_prefix, make_identifier(node.text("code")), node.id);
}

std::vector<const Node*> custom_nodes(const Graph& graph) {
    std::vector<const Node*> nodes;
    for (const NodeId id : graph.nodes())
        if (graph.node(id).opcode == Opcode::Custom) nodes.push_back(&graph.node(id));
    return nodes;
}

}  // namespace

Attributes custom_attributes(const std::string& code, const CustomAttributes& options, const CustomInputs& inputs,
                             std::span<const TensorType> results) {
    Shape ranks, extents;
    for (const TensorType& result : results) {
        ranks.emplace_back(std::ssize(result.shape));
        extents.insert(extents.end(), result.shape.begin(), result.shape.end());
    }
    const auto option_text = [](const CustomAttributes::value_type& option) {
        return (is_identifier(option.first) ? option.first : bytes_text(option.first)) + " = " +
               value_text(option.second);
    };
    return {{"code", code},
            {"options", join_as(options, option_text)},
            {"takes", join_as(inputs, [](std::optional<DType> dtype) { return dtype ? name_of(*dtype) : left_out; })},
            {"gives", join_as(results, [](const TensorType& result) { return name_of(result.dtype); })},
            {"ranks", ranks},
            {"extents", extents}};
}

CustomAttributes custom_options(const Node& node) {
    CustomAttributes options;
    for_each_item(node, "options", [&](Lexer& lexer) {
        const std::string name = lexer.peek() == '"' ? lexer.string() : lexer.identifier();
        lexer.expect("=");
        options[name] = parse_option(lexer);
    });
    return options;
}

CustomInputs custom_inputs(const Node& node) {
    CustomInputs inputs;
    for_each_item(node, "takes", [&](Lexer& lexer) {
        inputs.push_back(lexer.accept(left_out) ? std::nullopt : std::optional(lexer.dtype()));
    });
    return inputs;
}

std::vector<TensorType> custom_results(const Node& node) {
    std::vector<TensorType> results;
    for_each_item(node, "gives", [&](Lexer& lexer) { results.push_back({lexer.dtype()}); });
    const std::vector<int64_t> ranks = node.integers("ranks");
    if (ranks.size() != results.size()) fail("it gives {} types, but has {} ranks", results.size(), ranks.size());
    std::span<const Index> extents = node.extents("extents");
    for (size_t i = 0; i < results.size(); ++i) {
        if (ranks[i] < 0 || ranks[i] > std::ssize(extents)) fail("its extents do not fit its ranks");
        results[i].shape.assign(extents.begin(), extents.begin() + ranks[i]);
        extents = extents.subspan(ranks[i]);
    }
    if (!extents.empty()) fail("its extents do not fit its ranks");
    return results;
}

// No argument has the role of a constant, which would leave its layout to the kernel's schedule.
Kernel custom_kernel(const Graph& graph, const Node& node) {
    Kernel kernel{kernel_name(node), graph.dimensions()};
    NameSupply names(kernel);
    std::set<std::string> used;
    const auto add = [&](const std::string& name, const TensorType& type, Role role) {
        kernel.arguments.push_back({names.fresh(name), type.dtype, type.shape, role});
        for (const Index& extent : type.shape) used.merge(extent.variables());
    };
    const CustomInputs inputs = custom_inputs(node);
    auto operand = node.operands.begin();
    for (size_t i = 0; i < inputs.size(); ++i)
        if (inputs[i]) add(fmt::format("input{}", i), graph.type(*operand++), Role::Input);
    for (size_t i = 0; i < node.results.size(); ++i) add(fmt::format("output{}", i), node.results[i], Role::Output);
    std::erase_if(kernel.dimensions, [&](const Dimension& dimension) { return !used.contains(dimension.name); });
    return kernel;
}

std::vector<std::string> custom_operators(const Graph& graph) {
    std::set<std::string> codes;
    for (const Node* node : custom_nodes(graph)) codes.insert(node->text("code"));
    return {codes.begin(), codes.end()};
}

CustomCalls custom_calls(const Graph& graph) {
    const std::vector<std::string> slots = custom_operators(graph);
    CustomCalls calls;
    for (const Node* node : custom_nodes(graph)) {
        const std::string& code = node->text("code");
        const auto slot = static_cast<size_t>(std::ranges::find(slots, code) - slots.begin());
        CustomCall& call = calls[kernel_name(*node)] = {code, slot, join(node->origins), custom_options(*node)};
        for (const std::optional<DType>& input : custom_inputs(*node)) call.given.push_back(input.has_value());
    }
    return calls;
}

}  // namespace Mln
