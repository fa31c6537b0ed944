// Which nodes each kernel call of a lowered graph computes.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// For each call of `lower(graph)`, in the order of its text. Defined in lower.cpp.
std::vector<std::vector<NodeId>> members_of_calls(const Graph& graph);

}  // namespace Mln
