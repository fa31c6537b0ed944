#include "graph/meeting.hpp"

namespace Mln {

std::optional<NodeId> meeting_point(const Graph& graph, NodeId id) {
    const auto is_earlier = [&](NodeId a, NodeId b) { return graph.precedes(a, b); };
    std::set<NodeId, decltype(is_earlier)> ends(graph.readers(id).begin(), graph.readers(id).end(), is_earlier);
    while (!ends.empty()) {
        const NodeId first = ends.extract(ends.begin()).value();
        if (graph.category(first) != Category::Elementwise) break;
        if (ends.empty()) return first;
        if (graph.node(first).annotations.placement != Placement::Fused) break;
        ends.insert(graph.readers(first).begin(), graph.readers(first).end());
    }
    return std::nullopt;
}

bool has_several_readers(const Graph& graph, NodeId id) {
    const std::multiset<NodeId>& readers = graph.readers(id);
    return !readers.empty() && *readers.begin() != *readers.rbegin();
}

}  // namespace Mln
