// The graph transformation that drops the taps of a filter that never meet the image, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct TrimFilter {
    static constexpr std::string_view name = "TrimFilter";
    NodeId convolution = 0;

    void declare(Arguments& arguments) { arguments.target(convolution); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

void trim_filters(Recorder<Graph>& recorder);

}  // namespace Mln
