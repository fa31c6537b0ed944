// From a manifest to a graph with its weights.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"
#include "graph/graph.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

struct Plan;

struct Model {
    Graph graph;            ///< Every node is annotated with its policy.
    Checkpoint checkpoint;  ///< Has the key of every WEIGHT node, in that node's shape.
    std::vector<Diagnostic> warnings;
};

/// Throws Error if the package, the policies or the weights are at fault.
Model load_model(const Plan& plan);

/// Changes the policy of every node. It is for a graph that has taken no step yet.
void edit_policies(Graph& graph, const std::function<void(NodePolicy&)>& edit);

}  // namespace Mln
