// Pairs the values of a graph with those that they became in later steps.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Values of two graphs that should be equal, in the order in which the first computes them.
struct Counterparts {
    std::vector<Value> before, after;
};

/// Only those that both graphs have in memory, so that making them outputs changes no kernel.
Counterparts counterparts(const Graph& before, const Graph& after, RegionId region);

}  // namespace Mln
