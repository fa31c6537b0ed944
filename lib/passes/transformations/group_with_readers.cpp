// Computes a node inside the one kernel that all its readers are in. Each element is computed once, and named.
//
//   kernel { x = CONV_2D }  kernel { MUL(x, LOGISTIC(x)) }   =>   kernel { x = CONV_2D, MUL(x, LOGISTIC(x)) }
#include "graph/decoding.hpp"
#include "graph/meeting.hpp"
#include "passes/caches.hpp"
#include "passes/grouping.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal GroupWithReaders::check(const Graph& graph) const {
    const Node& node = graph.node(producer);
    if (!is_dataflow(graph, producer) || node.is_constant() || node.annotations.placement != Placement::Own)
        return refuse("{} has no kernel of its own", label(node));
    if (is_decoding(graph, node)) return refuse("{} is a decoding, of which each reader gets a copy", label(node));
    if (node.results.size() != 1 || node.results[0].status != ShapeStatus::Valid)
        return refuse("{} does not have one result of a known shape", label(node));
    if (!has_several_readers(graph, producer)) return refuse("{} does not have several readers", label(node));
    std::optional<NodeId> end = meeting_point(graph, producer);
    if (!end) return refuse("the readers of {} do not meet through elementwise work in one kernel", label(node));
    const Node& meeting = graph.node(*end);
    if (node.annotations.policy.device != meeting.annotations.policy.device)
        return refuse("{} and {} are on different devices", label(node), label(meeting));
    while (graph.node(*end).annotations.placement == Placement::Fused) end = *graph.readers(*end).begin();
    if (Refusal refusal = check_can_wait(graph, node, *end)) return refusal;
    return check_layout_passes(node, meeting);
}

void GroupWithReaders::apply(Graph& graph) const {
    graph.annotate(producer, {graph.node(producer).annotations.policy, Placement::Fused});
}

}  // namespace Mln
