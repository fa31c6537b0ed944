// A quantised sum of two tensors of bytes has so few different inputs that a shorter formula can be tried on them all.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// The formula is (x * first + y * second + offset) >> shift, and then the rescale's clamp.
struct LinearizeSum {
    static constexpr std::string_view name = "LinearizeSum";
    NodeId rescale = 0;
    int64_t first = 0, second = 0, offset = 0, shift = 0;

    void declare(Arguments& arguments) {
        arguments.target(rescale);
        arguments.parameter("first", first);
        arguments.parameter("second", second);
        arguments.parameter("offset", offset);
        arguments.parameter("shift", shift);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

/// Nothing if the node ends no such sum, or if no formula near its scales gives all of its results.
std::optional<LinearizeSum> find_linear_sum(const Graph& graph, NodeId rescale);

}  // namespace Mln
