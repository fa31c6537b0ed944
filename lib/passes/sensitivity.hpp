// Finds the f32 values that 16 bits would spoil.
#pragma once

#include <unordered_set>

#include "graph/graph.hpp"

namespace Mln {

struct Sensitivity {
    /// Nodes whose results may be too large or too small for 16 bits, or count further than those can: masks, squares,
    /// sums with an epsilon, positions. Not even a contraction should round them.
    std::unordered_set<NodeId> wide_ranging;
    /// Nodes whose results some reader needs to the last digit: as indices, angles, scales, logits or outputs.
    std::unordered_set<NodeId> needed_whole;
    /// Nodes that follow from constants alone, whether or not they have been folded.
    std::unordered_set<NodeId> fixed;

    bool stays_f32(NodeId id) const { return wide_ranging.contains(id) || needed_whole.contains(id); }
};

Sensitivity find_sensitive_values(const Graph& graph);

}  // namespace Mln
