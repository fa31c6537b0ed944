// The names of an artifact's graphs. A label takes the place of "model", so that several can be told apart.
#pragma once

#include "graph/graph.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// Adds a graph to the plan for each of the paths at which its orchestration owns a module. The path is its label.
void add_owned_modules(Plan& plan, std::span<const std::string> paths);

/// `plan.graph`, then the others.
std::vector<const GraphPlan*> graphs_of(const Plan& plan);

/// Whether the plan has one graph, which has no label.
bool is_plain_graph(const Plan& plan);

/// What the names of a graph's entrypoints start with, as in "encoder_". Empty if it has no label.
std::string entrypoint_prefix(const GraphPlan& build);

/// For each entrypoint of a graph that has taken no step, the name that orchestration calls it by: "encoder.forward".
std::vector<std::string> logical_names(const Plan& plan, const Graph& graph);

}  // namespace Mln
