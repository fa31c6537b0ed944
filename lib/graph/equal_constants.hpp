// Tells the constants that are stored once, though several nodes stand for them.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// For each constant node, the first in any region that has the same value. Entrypoints and branches cannot share
/// nodes, so this is how they share weights.
std::map<NodeId, NodeId> first_equal_constants(const Graph& graph);

}  // namespace Mln
