#include "report/cost/lifetimes.hpp"

#include <algorithm>

#include "graph/state.hpp"

namespace Mln::Cost {
namespace {

bool is_fused(const Node& node) {
    return node.annotations.placement == Placement::Fused;
}

/// The position in the region of the kernel in which each node runs.
std::map<NodeId, size_t> moments_of(const Graph& graph, std::span<const NodeId> nodes) {
    std::map<NodeId, size_t> moments;
    for (size_t position = nodes.size(); position-- > 0;) {
        const NodeId id = nodes[position];
        moments[id] = is_fused(graph.node(id)) ? moments.at(*graph.readers(id).begin()) : position;
    }
    return moments;
}

/// For each value that is in memory, the one whose buffer that is.
std::map<Value, Value> owners_of(const Graph& graph, const Homes& homes, std::span<const NodeId> nodes) {
    std::map<Value, Value> owners;
    const auto owner = [&](Value value) { return owners.contains(value) ? owners.at(value) : value; };
    for (const NodeId id : nodes) {
        const Node& node = graph.node(id);
        if (is_fused(node)) continue;
        const bool may_share =
            node.opcode == Opcode::Reshape || (node.opcode == Opcode::UpdateRegion && can_update_in_place(graph, node));
        for (Value value{id}; value.result < node.results.size(); ++value.result) {
            const Home* home = homes.find(value);
            const bool shares = may_share && !is_fused(graph.producer(node.operands[0]));
            const Value found = owner(home ? home->owner : shares ? node.operands[0] : value);
            owners[value] = found;
        }
    }
    return owners;
}

/// The first and the last moment at which a buffer is used.
struct Lifetime {
    size_t first, last;
};

}  // namespace

std::map<NodeId, Index> live_bytes_by_node(const Graph& graph, const Homes& homes, RegionId region) {
    const std::vector<NodeId> nodes = graph.nodes(region);
    const std::map<NodeId, size_t> moments = moments_of(graph, nodes);
    const std::map<Value, Value> owners = owners_of(graph, homes, nodes);

    std::map<Value, Lifetime> lifetimes;
    for (const auto& [value, owner] : owners) {
        const Node& source = graph.producer(owner);
        if (source.is_constant() || source.opcode == Opcode::Input) continue;
        const size_t moment = moments.at(value.node);
        Lifetime& lifetime = lifetimes.try_emplace(owner, Lifetime{moment, moment}).first->second;
        lifetime.first = std::min(lifetime.first, moment);
        for (const NodeId reader : graph.readers(value.node))
            if (std::ranges::count(graph.node(reader).operands, value) > 0)
                lifetime.last = std::max(lifetime.last, moments.at(reader));
        lifetime.last = std::max(lifetime.last, moment);
    }
    if (std::ranges::count(graph.entrypoints(), region, &Entrypoint::region) > 0)
        for (const NodeId id : graph.nodes(region, Opcode::Output))
            if (graph.node(id).integer("state") == 0) lifetimes.erase(graph.node(id).operands[0]);

    std::vector<Index> live(nodes.size() + 1);  // At first, what each moment adds to the one before.
    for (const auto& [owner, lifetime] : lifetimes) {
        const Index bytes = bytes_of(graph.type(owner).dtype, graph.type(owner).shape);
        live[lifetime.first] = live[lifetime.first] + bytes;
        live[lifetime.last + 1] = live[lifetime.last + 1] - bytes;
    }
    for (size_t moment = 1; moment < live.size(); ++moment) live[moment] = live[moment] + live[moment - 1];

    std::map<NodeId, Index> by_node;
    for (const auto& [id, moment] : moments) by_node[id] = live[moment];
    return by_node;
}

}  // namespace Mln::Cost
