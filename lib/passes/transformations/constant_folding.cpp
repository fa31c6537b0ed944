// Computes a node on constants at build time: at once if it is small, else in the recipe of a constant.
//
//   ADD(CIRCLECONST, CIRCLECONST)   =>   CIRCLECONST
//   ADD(WEIGHT, CIRCLECONST)        =>   the same ADD, Folded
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

}  // namespace

Refusal ConstantFolding::check(const Graph& graph) const {
    const Node& folded = graph.node(node);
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
    if (!is_evaluated_early(graph, folded)) {
        graph.annotate(node, {folded.annotations.policy, Placement::Folded});
        return node;
    }
    folded.opcode = Opcode::Const;
    folded.version = 1;
    folded.attributes = literal_attributes(folded.results[0], evaluate_node(graph, node));
    Rewrite rewrite(graph, node);
    return rewrite.finish(rewrite.add_like(std::move(folded), {}));
}

}  // namespace Mln
