// The pass that decides which nodes share a kernel.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct GroupWithReaders {
    static constexpr std::string_view name = "GroupWithReaders";
    NodeId producer = 0;

    void declare(Arguments& arguments) { arguments.target(producer); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// No kernel gets more than one contraction or reduction, so that a strategy has one loop nest to build around.
void group_kernels(Recorder<Graph>& recorder);

/// A computed value that a node reads, and that was left out of that node's kernel.
struct RefusedFusion {
    Node producer, reader;
    std::string reason;
};

/// What `group_kernels` refuses in this graph, in the readers' order. It runs the pass on a copy.
std::vector<RefusedFusion> refused_fusions(const Graph& graph);

}  // namespace Mln
