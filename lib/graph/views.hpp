// Which operators can be mere strides, and how each of them lays one tensor out inside another.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Where a tensor's elements lie in a buffer. Both count elements.
struct Layout {
    Shape strides;
    Index offset;
};

/// The elements that lie next to each other at the end of the shape.
Index run_of(const Shape& shape, const Layout& layout);
bool is_dense(const Shape& shape, const Layout& layout);
/// The same elements under another shape. Nothing if that merges axes with a gap between them.
std::optional<Layout> reshaped(const Layout& layout, const Shape& from, const Shape& to);

/// Slices, splits and transposes: each result can lie inside the operand.
bool looks_into_operand(const Node& node);
Layout layout_of_result(const Graph& graph, Value result, const Layout& operand);

/// Concatenations and pads: this many of the first operands can lie inside the result. It is 0 for other nodes.
size_t operands_held(const Node& node);
/// The subscripts in the result at which each of those begins.
std::vector<Shape> corners_of_operands(const Graph& graph, const Node& node);
/// The subscripts in the result of an element of such an operand.
Shape subscripts_in_result(const Node& node, const Shape& corner, Shape at);
Layout layout_of_operand(const Node& node, const Shape& corner, const Layout& result);

/// Why the node cannot have Placement::View, whoever reads it.
std::optional<std::string> obstacle_to_view(const Graph& graph, const Node& node);

}  // namespace Mln
