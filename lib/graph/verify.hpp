// Checks that a graph is well formed.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Throws Error for the first fault.
void verify(const Graph& graph);

}  // namespace Mln
