// The pass that joins the kernels of layers which follow each other, so that a CPU can take them through bands of rows.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct ChainWithReader {
    static constexpr std::string_view name = "ChainWithReader";
    NodeId producer = 0;

    void declare(Arguments& arguments) { arguments.target(producer); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// Cuts each line of layers into the chains that cost least. It takes the kernels that grouping has made.
void chain_layers(Recorder<Graph>& recorder);

}  // namespace Mln
