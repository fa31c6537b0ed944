// A graph in Graphviz's language.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Each entrypoint, region and module is a cluster. A constant is only a line in the label of its reader. The edges
/// from fused nodes are dashed.
std::string graphviz_of(const Graph& graph);

}  // namespace Mln
