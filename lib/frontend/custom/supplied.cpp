#include "frontend/custom/supplied.hpp"

#include "graph/custom.hpp"
#include "graph/lower.hpp"
#include "graph/text.hpp"
#include "loop/syntax.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// The elements of a short list of integers that the graph spells out.
std::optional<Shape> literal_values(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    if (!shows_values(graph.type(value))) return std::nullopt;
    if (node.opcode == Opcode::Extents) return node.extents("values");
    if (node.opcode == Opcode::Reshape) return literal_values(graph, node.operands[0]);
    if (node.opcode != Opcode::Const) return std::nullopt;
    Shape values;
    for (const Scalar& element : elements_of(node)) values.emplace_back(std::get<int64_t>(element));
    return values;
}

RuleAnswer ask_about(const Graph& graph, const Node& node, const SuppliedOperators& supplied) {
    std::vector<std::optional<RuleInput>> inputs;
    auto operand = node.operands.begin();
    for (const std::optional<DType>& dtype : custom_inputs(node)) {
        inputs.emplace_back();
        if (!dtype) continue;
        inputs.back() = {graph.type(*operand), literal_values(graph, *operand)};
        ++operand;
    }
    return supplied.ask(node.text("code"), {graph.ranges(), custom_options(node), inputs, node.results.size()});
}

void check_custom_node(Graph& graph, const Node& node, const SuppliedOperators& supplied) {
    const RuleAnswer answer = ask_about(graph, node, supplied);
    Inference inference{graph, node};
    for (const auto& [a, b, what] : answer.equalities) inference.require_equal(a, b, what);
    for (size_t i = 0; i < node.results.size(); ++i) {
        const TensorType &stated = node.results[i], &found = answer.results[i];
        if (stated.dtype != found.dtype || stated.shape.size() != found.shape.size())
            fail("the package says that result {} is {}, but the shape rule gives {}", i, text_of(stated),
                 text_of(found));
        for (size_t axis = 0; axis < stated.shape.size(); ++axis)
            inference.require_equal(stated.shape[axis], found.shape[axis],
                                    fmt::format("the package's and the shape rule's extents {} of result {}", axis, i));
    }
    for (const Assumption& needed : inference.assumptions)
        graph.insert_before(node.id,
                            {.opcode = Opcode::Check,
                             .attributes = {{"zeros", Shape{needed.difference}}, {"otherwise", needed.otherwise}},
                             .path = node.path,
                             .origins = node.origins});
}

}  // namespace

std::string how_to_supply(const std::string& name) {
    return fmt::format("a [build.native] provider can supply it, as an operator called {}; see docs/providers.md",
                       quote(name));
}

Import::Tensors add_custom(Import::Builder& builder, const SuppliedOperators& supplied, const std::string& name,
                           const CustomAttributes& options, std::span<const std::optional<Import::Tensor>> inputs,
                           size_t output_count) {
    std::vector<std::optional<RuleInput>> described(inputs.size());
    CustomInputs dtypes(inputs.size());
    Import::Tensors operands;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (!inputs[i]) continue;
        const Import::Tensor& input = operands.emplace_back(*inputs[i]);
        const TensorType type{input.dtype(), input.shape()};
        described[i] = {type, shows_values(type) ? builder.known_integers(input) : std::nullopt};
        dtypes[i] = type.dtype;
    }
    const RuleAnswer answer = supplied.ask(name, {builder.ranges(), options, described, output_count});
    for (const auto& [a, b, what] : answer.equalities) builder.require_equal(a, b, what);
    return builder.add(Opcode::Custom, operands, custom_attributes(name, options, dtypes, answer.results));
}

void check_custom_nodes(Graph& graph, const SuppliedOperators& supplied) {
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Custom) continue;
        const std::string& code = node.text("code");
        const auto check = [&] {
            if (!supplied.contains(code))
                throw Error(Diagnostic{"no provider supplies this operator", {}, {how_to_supply(code)}});
            check_custom_node(graph, node, supplied);
        };
        Syntax::about([&] { return fmt::format("{} (CUSTOM {})", node.name, code); }, check);
    }
}

}  // namespace Mln
