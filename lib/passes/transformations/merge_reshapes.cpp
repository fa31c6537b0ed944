// Makes one reshape of two in a row. The first stays if it has other readers.
//
//   RESHAPE(RESHAPE(x, [6, 4]), [24])   =>   RESHAPE(x, [24])
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal MergeReshapes::check(const Graph& graph) const {
    const Node& outer = graph.node(second);
    if (Refusal refusal = check_opcode(outer, {Opcode::Reshape})) return refusal;
    const Node& inner = graph.producer(outer.operands[0]);
    if (Refusal refusal = check_opcode(inner, {Opcode::Reshape})) return refusal;
    if (!graph.ranges().proves_equal(product(graph.type(inner.operands[0]).shape), product(shape_of(inner))))
        return refuse("{} has a size that is checked at run time", label(inner));
    return check_mergeable(graph, inner, outer);
}

NodeId MergeReshapes::apply(Graph& graph) const {
    const Node& outer = graph.node(second);
    const Node& inner = graph.producer(outer.operands[0]);
    Rewrite rewrite(graph, second);
    const Value merged = rewrite.adopt(inner, inner.operands, {{"shape", shape_of(outer)}});
    graph.add_origins(merged.node, outer.origins);
    return rewrite.finish(merged);
}

}  // namespace Mln
