// How many bytes of tensors are live while each node of a region runs.
#pragma once

#include "graph/homes.hpp"

namespace Mln::Cost {

/// Only what kernels pass to each other counts: not inputs, an entrypoint's outputs, constants or views. A fused node
/// has the figure of its kernel.
std::map<NodeId, Index> live_bytes_by_node(const Graph& graph, const Homes& homes, RegionId region);

}  // namespace Mln::Cost
