// The text form of graphs. What is printed parses back to the same graph, ids included.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// As in "f32[batch, 10]".
std::string text_of(const TensorType& type);
std::string text_of(const Graph& graph);

/// Verifies what it reads, and throws Error.
Graph parse_graph(std::string_view text, const OperatorSet& operators, const std::string& file = "<text>");

/// A hash of what steps depend on: not of names, paths, origins, or where weights come from.
std::string structural_hash(const Graph& graph);

}  // namespace Mln
