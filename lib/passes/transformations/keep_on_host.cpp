// Runs a node on the CPU though its policy asks for the GPU. Lowering adds the transfers.
//
//   TOPK_V2(x) policy(device = cuda)   =>   TOPK_V2(x)
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal KeepOnHost::check(const Graph& graph) const {
    const Node& kept = graph.node(node);
    if (!is_dataflow(graph, node) || kept.is_constant()) return refuse("{} is not computed by a kernel", label(kept));
    if (kept.annotations.policy.device == Device::Local) return refuse("{} is on the host already", label(kept));
    return check_ungrouped(graph, kept);
}

void KeepOnHost::apply(Graph& graph) const {
    Annotations annotations = graph.node(node).annotations;
    annotations.policy.device = Device::Local;
    graph.annotate(node, annotations);
}

}  // namespace Mln
