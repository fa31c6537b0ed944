// The step that computes a convolution by Winograd's algorithm, and the pass that chooses it.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct Winograd;

struct UseWinograd {
    static constexpr std::string_view name = "UseWinograd";
    NodeId convolution = 0;
    int64_t tile_rows = 0, tile_columns = 0;
    int64_t block_tiles = 0, block_filters = 0;

    void declare(Arguments& arguments) {
        arguments.target(convolution);
        arguments.parameter("tile_rows", tile_rows);
        arguments.parameter("tile_columns", tile_columns);
        arguments.parameter("block_tiles", block_tiles);
        arguments.parameter("block_filters", block_filters);
    }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;

    /// The guards that do not depend on the parameters.
    Refusal check_convolution(const Graph& graph) const;
    /// For a convolution that passes those.
    Winograd plan(const Graph& graph) const;
};

/// Gives each convolution the tile and the blocks that cost least, unless it is about as fast as it is.
void choose_winograd(Recorder<Graph>& recorder);

}  // namespace Mln
