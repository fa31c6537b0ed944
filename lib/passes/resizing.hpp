// The graph transformation that resizes one axis after the other, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct UseSeparableResize {
    static constexpr std::string_view name = "UseSeparableResize";
    NodeId resize = 0;

    void declare(Arguments& arguments) { arguments.target(resize); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

/// Where the second pass over memory costs less than blending each row of the image again and again.
void choose_separable_resizes(Recorder<Graph>& recorder);

}  // namespace Mln
