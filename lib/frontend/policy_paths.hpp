// Checks that each policy is for something that the model has.
#pragma once

#include "graph/graph.hpp"
#include "manifest/policy.hpp"

namespace Mln {

/// `paths` are those of the modules and weights. Throws one Error for all the rules that match none, nor a port.
void check_paths(std::span<const PolicyRule> rules, const Graph& graph, std::vector<std::string> paths);

}  // namespace Mln
