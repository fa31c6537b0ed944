#include "frontend/labels.hpp"

#include "sdk/protocol.hpp"

namespace Mln {
namespace {

/// Inputs and outputs have the path of the root module, but a state has its own.
std::string root_of(const Plan& plan, const Graph& graph, const Entrypoint& entrypoint) {
    for (const Opcode side : {Opcode::Output, Opcode::Input})
        for (const NodeId id : graph.nodes(entrypoint.region, side))
            if (graph.node(id).integer("state") == 0) return graph.node(id).path;
    for (const GraphPlan* build : graphs_of(plan))
        if (!build->label.empty() && entrypoint.name.starts_with(entrypoint_prefix(*build))) return build->label;
    return "model";
}

}  // namespace

void add_owned_modules(Plan& plan, std::span<const std::string> paths) {
    for (const std::string& path : paths) {
        GraphPlan build = plan.orchestration.value().host;
        build.label = path;
        build.defines.emplace_back("MLN_TRACING");
        build.exports = {{Protocol::orchestration, build.location.value_or(Location{})}};
        (plan.has_graph() ? plan.more_graphs.emplace_back() : plan.graph) = std::move(build);
    }
}

std::vector<const GraphPlan*> graphs_of(const Plan& plan) {
    std::vector builds{&plan.graph};
    for (const GraphPlan& build : plan.more_graphs) builds.push_back(&build);
    return builds;
}

bool is_plain_graph(const Plan& plan) {
    return plan.more_graphs.empty() && plan.graph.label.empty();
}

std::string entrypoint_prefix(const GraphPlan& build) {
    return build.label.empty() ? "" : make_identifier(build.label) + "_";
}

std::vector<std::string> logical_names(const Plan& plan, const Graph& graph) {
    std::vector<std::string> names;
    for (const Entrypoint& entrypoint : graph.entrypoints()) {
        const std::string root = root_of(plan, graph, entrypoint);
        std::string_view own = entrypoint.name;
        for (const GraphPlan* build : graphs_of(plan))
            if (build->label == root && own.starts_with(entrypoint_prefix(*build)))
                own.remove_prefix(entrypoint_prefix(*build).size());
        names.push_back(fmt::format("{}.{}", root, own));
    }
    return names;
}

}  // namespace Mln
