// How often a WHILE runs its body, where a counter shows that.
#pragma once

#include "graph/graph.hpp"

namespace Mln::Cost {

/// In terms of the dimensions. The test must compare a value that the body moves by a constant with a limit that it
/// leaves alone. If the test has further conditions, the loop may end sooner.
std::optional<Index> most_trips(const Graph& graph, const Node& loop);

}  // namespace Mln::Cost
