// The graph transformation that moves a reshape out of the way, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct SinkReshape {
    static constexpr std::string_view name = "SinkReshape";
    NodeId reshape = 0, reader = 0;

    struct Made {
        NodeId reader, reshape;
    };

    void declare(Arguments& arguments) {
        arguments.target(reshape);
        arguments.target(reader);
    }
    Refusal check(const Graph& graph) const;
    Made apply(Graph& graph) const;
};

/// Where a reshape parts a product from its epilogue, or two transposes from each other.
void sink_reshapes(Recorder<Graph>& recorder);

}  // namespace Mln
