// Removes a TRANSPOSE, RESHAPE, SLICE or CAST that gives back its operand.
//
//   RELU(TRANSPOSE(x, [0, 1, 2]))   =>   RELU(x)
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal RemoveIdentity::check(const Graph& graph) const {
    const Node& identity = graph.node(node);
    if (Refusal refusal = check_opcode(identity, {Opcode::Transpose, Opcode::Reshape, Opcode::Slice, Opcode::Cast}))
        return refusal;
    if (graph.type(identity.operands[0]) != identity.results[0])
        return refuse("{} changes the type of its operand", label(identity));
    if (identity.opcode == Opcode::Transpose && !is_identity(permutation_of(identity)))
        return refuse("{} moves axes", label(identity));
    return check_ungrouped(graph, identity);
}

void RemoveIdentity::apply(Graph& graph) const {
    Rewrite(graph, node).finish(graph.node(node).operands[0]);
}

}  // namespace Mln
