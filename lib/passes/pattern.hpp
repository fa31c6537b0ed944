// What the steps that put one operator in the place of several nodes share.
#pragma once

#include "passes/rewrite.hpp"

namespace Mln {

/// The number that all elements of a value are, if that shows without reading a weight.
std::optional<double> uniform_value(const Graph& graph, Value value);

/// A value times a number.
struct Scaled {
    Value value;
    double factor;
};

/// For a MUL or DIV by one finite number other than 0, which does not broadcast the other operand.
std::optional<Scaled> as_scaled(const Graph& graph, const Node& node);

/// Nodes that together compute the result of the last of them.
using Members = std::set<NodeId>;

/// That the members may be rounded otherwise, that they have one policy, and that nothing else reads what is between.
Refusal check_replaceable(const Graph& graph, const Members& members, NodeId last);

/// Adds the node that stands for the members, with all their origins.
Value add_in_place_of(const Graph& graph, Rewrite& rewrite, const Members& members, Node node);

/// Makes the readers of a node read `value`, and removes the node with all that only it needed.
void replace_with_ancestry(Graph& graph, NodeId last, Value value);

}  // namespace Mln
