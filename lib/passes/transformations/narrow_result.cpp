// Stores the result of a kernel in the 16-bit type of its policy. The casts join the kernels on either side.
//
//   kernel { a = EXP(x) }  kernel { NEG(a) }   =>   kernel { a = CAST(EXP(x), f16) }  kernel { NEG(CAST(a, f32)) }
#include "passes/narrowing.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal NarrowResult::check(const Graph& graph) const {
    const Node& root = graph.node(node);
    if (!narrow_dtype(root.annotations.policy)) return refuse("the policy of {} is not f16 or bf16", label(root));
    if (!is_dataflow(graph, node) || root.is_constant() || root.opcode == Opcode::Reshape)
        return refuse("{} is not computed by a kernel", label(root));
    if (root.annotations.placement == Placement::Fused) return refuse("{} is fused, so it is not stored", label(root));
    if (root.results.size() != 1 || root.results[0] != TensorType{DType::Float32, shape_of(root)})
        return refuse("{} does not have one plain f32 result", label(root));
    return accepted;
}

void NarrowResult::apply(Graph& graph) const {
    const Node& root = graph.node(node);
    const NodePolicy& policy = root.annotations.policy;
    const NodeId fused = insert_copy(graph, node, root.operands);
    graph.annotate(fused, {policy, Placement::Fused});
    read_narrow(graph, {node}, insert_storage_cast(graph, {fused}, *policy.dtype, root, Placement::Own));
    graph.erase(node);
}

}  // namespace Mln
