// Computes a node inside the kernel of its only reader, so that its result need not go to memory.
//
//   kernel { CONV_2D }  kernel { RELU }   =>   kernel { CONV_2D, RELU }
#include "passes/caches.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal GroupWithReader::check(const Graph& graph) const {
    const Node& node = graph.node(producer);
    if (!is_dataflow(graph, producer)) return refuse("{} is not computed by a kernel", label(node));
    if (node.is_constant()) return refuse("{} is a constant", label(node));
    if (node.annotations.placement == Placement::Fused) return refuse("{} is already fused", label(node));
    if (node.results.size() != 1 || node.results[0].status != ShapeStatus::Valid)
        return refuse("{} does not have one result of a known shape", label(node));
    const std::optional<NodeId> reader = only_reader(graph, producer);
    if (!reader) return refuse("{} does not have exactly one reader", label(node));
    if (!is_dataflow(graph, *reader)) return refuse("{} is not computed by a kernel", label(graph.node(*reader)));
    const Node& joined = graph.node(*reader);
    if (node.annotations.policy.device != joined.annotations.policy.device)
        return refuse("{} and {} are on different devices", label(node), label(joined));
    if (Refusal refusal = check_can_wait(graph, node, *reader)) return refusal;
    // A 16-bit dtype is about what is stored, and a fused value is not.
    return check_layout_passes(node, joined);
}

void GroupWithReader::apply(Graph& graph) const {
    graph.annotate(producer, {graph.node(producer).annotations.policy, Placement::Fused});
}

}  // namespace Mln
