// The graph transformation that takes a few items of a batch through many layers before the next, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Cuts the first axis into equal slices, and computes `last` for one after another, with all the nodes before it that
/// keep the slices apart.
struct SliceBatch {
    static constexpr std::string_view name = "SliceBatch";
    static constexpr int64_t most_slices = 64;
    NodeId last = 0;
    int64_t slices = 0;

    void declare(Arguments& arguments) {
        arguments.target(last);
        arguments.parameter("slices", slices);
    }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// How a node computes a slice of its result's first axis.
struct Slicing {
    std::vector<bool> is_cut;  ///< For each operand, whether the node needs only the same slice of it.
    Attributes changes;
};

/// Nothing if a slice of the result may depend on other slices of an operand.
std::optional<Slicing> slicing_of(const Graph& graph, const Node& node, int64_t slices);

/// Where the tensors of a whole batch would fall out of the cache between their kernels.
void slice_batches(Recorder<Graph>& recorder);

}  // namespace Mln
