// Computes a node on constants at build time: at once if it is small, else in the recipe of a constant.
//
//   ADD(CIRCLECONST, CIRCLECONST)   =>   CIRCLECONST
//   ADD(WEIGHT, CIRCLECONST)        =>   the same ADD, Folded
//   SLICE(EXTENTS([n, 64]), [1])    =>   CIRCLECONST
#include <algorithm>

#include "graph/lower.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// Enough for shapes, indices and small masks. The evaluator is slow, and its results swell the graph's text.
constexpr int64_t most_elements_evaluated = 256;

bool is_evaluated_early(const Graph& graph, const Node& node) {
    const auto is_literal = [&](Value operand) { return graph.producer(operand).opcode == Opcode::Const; };
    return std::ranges::all_of(node.operands, is_literal) &&
           *product(shape_of(node)).constant() <= most_elements_evaluated;
}

/// The elements of a slice of a shape, if it keeps only extents that are fixed. Exporters get a head's size that way.
std::optional<std::vector<Scalar>> fixed_extents(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Slice || check_rewritable(graph, node)) return std::nullopt;
    const Node& source = graph.producer(node.operands[0]);
    if (source.opcode != Opcode::Extents) return std::nullopt;
    const std::optional<int64_t> begin = node.extents("begin")[0].constant(), size = shape_of(node)[0].constant();
    if (!begin || !size) return std::nullopt;
    std::vector<Scalar> elements;
    for (int64_t i = *begin; i < *begin + *size; ++i) {
        const std::optional<int64_t> extent = source.extents("values").at(i).constant();
        if (!extent) return std::nullopt;
        elements.emplace_back(*extent);
    }
    return elements;
}

}  // namespace

Refusal ConstantFolding::check(const Graph& graph) const {
    const Node& folded = graph.node(node);
    if (fixed_extents(graph, folded)) return accepted;
    if (Refusal refusal = check_foldable(graph, folded)) return refusal;
    if (!is_evaluated_early(graph, folded))
        return folded.is_constant() ? refuse("{} is already folded", label(folded)) : accepted;
    try {
        evaluate_node(graph, node);
    } catch (const Error& error) {
        return refuse("{} cannot be evaluated: {}", label(folded), error.diagnostics().front().message);
    }
    return accepted;
}

NodeId ConstantFolding::apply(Graph& graph) const {
    Node folded = graph.node(node);
    const std::optional<std::vector<Scalar>> extents = fixed_extents(graph, folded);
    if (!extents && !is_evaluated_early(graph, folded)) {
        graph.annotate(node, {folded.annotations.policy, Placement::Folded});
        return node;
    }
    folded.opcode = Opcode::Const;
    folded.version = 1;
    folded.attributes = literal_attributes(folded.results[0], extents ? *extents : evaluate_node(graph, node));
    Rewrite rewrite(graph, node);
    return rewrite.finish(rewrite.add_like(std::move(folded), {}));
}

}  // namespace Mln
