#include "frontend/part.hpp"

#include <algorithm>

#include "frontend/import/model_file.hpp"

namespace Mln {
namespace {

/// With those of the file's nodes that left nothing in the graph, so that a policy holds for any shapes.
std::vector<std::string> module_paths(const Graph& graph, const Import::Summary& summary) {
    std::set<std::string> paths{"model"};
    for (const NodeId id : graph.nodes()) paths.insert(graph.node(id).path);
    for (const auto& [path, count] : summary.paths) paths.insert(path);
    return {paths.begin(), paths.end()};
}

}  // namespace

ImportedPart import_part(const Plan& plan, const Path& file, const SuppliedOperators& supplied,
                         Import::Entrypoints entrypoints) {
    const Import::Reader& reader = Import::reader_of(file);
    Import::Builder builder;
    Import::PlannedBoundary boundary(plan, builder, entrypoints);
    reader.import(file, builder, boundary, supplied);
    Import::BoundaryNames names = boundary.names();
    std::vector<std::string> paths =
        module_paths(builder.graph(), has_written_policy(plan) ? reader.summarize(file) : Import::Summary{});
    return {builder.finish(), std::move(names), std::move(paths)};
}

bool has_written_policy(const Plan& plan) {
    return !std::ranges::all_of(plan.policies, [](const PolicyRule& rule) { return is_flag(rule.path.location); });
}

std::vector<ExpectedWeight> expected_weights(const Graph& graph) {
    std::vector<ExpectedWeight> weights;
    std::set<std::pair<std::string, std::vector<int64_t>>> seen;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Weight) continue;
        ExpectedWeight weight{node.text("key"), node.integers("shape")};
        if (seen.emplace(weight.key, weight.shape).second) weights.push_back(std::move(weight));
    }
    return weights;
}

}  // namespace Mln
