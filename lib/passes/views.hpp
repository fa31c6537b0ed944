// The graph transformation that spares a copy by letting two tensors share memory, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct UseView {
    static constexpr std::string_view name = "UseView";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// For the movements that grouping has left with kernels of their own, where the kernels around them keep whole
/// vectors.
void choose_views(Recorder<Graph>& recorder);

}  // namespace Mln
