// Turns a transpose that moves only axes of extent 1 into a reshape, which is a view and costs nothing.
//
//   TRANSPOSE(x: [n, 1, 1, c], [0, 3, 1, 2])   =>   RESHAPE(x, [n, c, 1, 1])
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal TransposeToReshape::check(const Graph& graph) const {
    const Node& node = graph.node(transpose);
    if (Refusal refusal = check_opcode(node, {Opcode::Transpose})) return refusal;
    if (!moves_only_unit_axes(permutation_of(node), shape_of(node)))
        return refuse("{} changes the order of the elements", label(node));
    return check_rewritable(graph, node);
}

NodeId TransposeToReshape::apply(Graph& graph) const {
    const Node& node = graph.node(transpose);
    Rewrite rewrite(graph, transpose);
    return rewrite.finish(rewrite.add(Opcode::Reshape, node.operands, {{"shape", shape_of(node)}}));
}

}  // namespace Mln
