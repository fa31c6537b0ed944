// The passes over the graph, and the transformations that they choose among.
#pragma once

#include "graph/graph.hpp"
#include "transform/registry.hpp"

namespace Mln {

struct GraphPass {
    std::string_view name;  ///< Kebab-case: it names dump files, and is what [passes] disable lists.
    void (*run)(Recorder<Graph>&);
};

/// In running order. A name may recur. Every pass is optional.
std::span<const GraphPass> graph_passes();

const Registry<Graph>& graph_transformations();

}  // namespace Mln
