// Gives an imported graph node ids that do not depend on the compiler that built mlnc. C++ leaves open which operand of
// `a * b + c * d` a rule builds first, yet records name nodes by id and graphs by a hash of those.
#pragma once

#include "graph/graph.hpp"

namespace Mln::Import {

/// The same graph, in which each node must have a reader unless it is at the boundary. Boundary nodes and the results
/// that the model names keep their order. Every other node comes just before its first use, operands from left to
/// right.
Graph renumbered(const Graph& graph);

}  // namespace Mln::Import
