// How an operator refers to its operand's axes, so that a transpose can pass through it.
#pragma once

#include "passes/permutation.hpp"

namespace Mln {

struct AxisRoles {
    std::vector<std::string> lists;  ///< Attributes with an entry for each axis.
    std::string chosen;              ///< The attribute that names an axis or several, if there is one.
    bool reduces = false;            ///< The chosen axes go, unless the node keeps them.
    size_t operands = 1;             ///< How many of the first operands have these axes.
};

/// Nothing if the node gives some axis a meaning that no attribute can move.
std::optional<AxisRoles> axis_roles(const Graph& graph, const Node& node);

/// The axes that the node chooses, as those of the source of a transpose that it reads, in the node's order.
std::vector<size_t> chosen_source_axes(const Node& node, const AxisRoles& roles, const Permutation& permutation);

/// The attributes that change if the node reads the source of the transpose instead.
Attributes attributes_for_source(const Node& node, const AxisRoles& roles, const Permutation& permutation);

}  // namespace Mln
