// Tells the nodes that decode a weight or a cache, whose results are never stored.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Whether it is one of the components that a codec keeps a weight in.
bool is_encoded_weight(const Node& node);

/// Whether it only rearranges or does arithmetic on encoded weights, caches and constants. Its readers then work out
/// each element where they need it.
bool is_decoding(const Graph& graph, const Node& node);

}  // namespace Mln
