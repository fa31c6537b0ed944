// Where the paths from a fused value that several nodes read come together again.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// The first node that every path from `id` passes through, if it is elementwise and only fused elementwise nodes lie
/// on the way. One element of it then needs just one element of `id`, however many nodes read that.
std::optional<NodeId> meeting_point(const Graph& graph, NodeId id);

/// Whether different nodes read it, rather than one node more than once.
bool has_several_readers(const Graph& graph, NodeId id);

}  // namespace Mln
