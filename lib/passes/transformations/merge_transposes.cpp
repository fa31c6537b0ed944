// Makes one transpose of two in a row. The first stays if it has other readers.
//
//   TRANSPOSE(TRANSPOSE(x, [1, 0, 2]), [0, 2, 1])   =>   TRANSPOSE(x, [1, 2, 0])
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal MergeTransposes::check(const Graph& graph) const {
    const Node& outer = graph.node(second);
    if (Refusal refusal = check_opcode(outer, {Opcode::Transpose})) return refusal;
    const Node& inner = graph.producer(outer.operands[0]);
    if (Refusal refusal = check_opcode(inner, {Opcode::Transpose})) return refusal;
    return check_mergeable(graph, inner, outer);
}

NodeId MergeTransposes::apply(Graph& graph) const {
    const Node& outer = graph.node(second);
    const Node& inner = graph.producer(outer.operands[0]);
    const Permutation both = permute(permutation_of(inner), permutation_of(outer));
    Rewrite rewrite(graph, second);
    const Value merged = rewrite.adopt(inner, inner.operands, {{"permutation", as_attribute(both)}});
    graph.add_origins(merged.node, outer.origins);
    return rewrite.finish(merged);
}

}  // namespace Mln
