// Formats and steps give nodes other ids, but origins live on. The last node of an origin has that source node's value.
#include "driver/verify/module_results.hpp"

#include "driver/probes.hpp"

namespace Mln {
namespace {

/// By origin. A transpose may have sunk far from its source node, so it is not asked.
std::map<std::string, NodeId> last_nodes(const Graph& graph, RegionId region) {
    const std::set<NodeId> varying = varying_nodes(graph, region);
    std::map<std::string, NodeId> last;
    for (const NodeId id : graph.nodes(region)) {
        const Node& node = graph.node(id);
        if (!varying.contains(id) || graph.category(id) == Category::Boundary || node.opcode == Opcode::Transpose ||
            node.opcode == Opcode::Reshape || node.origins.empty() || graph.readers(id).empty())
            continue;
        last[node.origins.back()] = id;
    }
    std::erase_if(last, [&](const auto& each) {
        const std::vector<TensorType>& results = graph.node(each.second).results;
        return results.size() != 1 || !is_float(results[0].dtype) || !can_be_fed(graph, {each.second});
    });
    return last;
}

/// Whether the next of the `matched` nodes on some way from this one is of another module, or an output comes first.
bool leaves_module(const Graph& graph, const Node& node, const std::map<NodeId, NodeId>& matched) {
    std::set<NodeId> seen;
    for (std::vector pending{node.id}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        for (const NodeId next : graph.readers(id)) {
            const Node& reader = graph.node(next);
            if (reader.opcode == Opcode::Output || (matched.contains(next) && reader.path != node.path)) return true;
            if (!matched.contains(next) && seen.insert(next).second) pending.push_back(next);
        }
    }
    return false;
}

std::vector<ModuleResult> match(const Graph& build, RegionId region, const Graph& in_f32, RegionId f32_region) {
    const std::map<std::string, NodeId> exact = last_nodes(in_f32, f32_region);
    std::map<NodeId, NodeId> matched;
    for (const auto& [origin, id] : last_nodes(build, region))
        if (exact.contains(origin) && build.type({id}).shape == in_f32.type({exact.at(origin)}).shape)
            matched[id] = exact.at(origin);

    std::vector<ModuleResult> results;
    for (const NodeId id : build.nodes(region))
        if (const Node& node = build.node(id); matched.contains(id) && leaves_module(build, node, matched))
            results.push_back({node.path, node.origins.back(), {id}, {matched.at(id)}});
    return results;
}

}  // namespace

ModuleResults match_module_results(const Graph& build, const Graph& in_f32) {
    ModuleResults results;
    for (size_t i = 0; i < build.entrypoints().size(); ++i) {
        const Entrypoint& entrypoint = build.entrypoints()[i];
        results[entrypoint.name] = match(build, entrypoint.region, in_f32, in_f32.entrypoints().at(i).region);
    }
    return results;
}

}  // namespace Mln
