// The passes over the graph, and the transformations that they choose among.
#pragma once

#include "graph/graph.hpp"
#include "transform/registry.hpp"

namespace Mln {

struct IntegerUnits;

struct GraphPass {
    std::string_view name;  ///< Kebab-case: it names dump files, and is what [passes] disable lists.
    void (*run)(Recorder<Graph>&);
    bool required = false;    ///< It carries out the policy, so it cannot be disabled, and runs at -O0 too.
    bool seldom = false;      ///< Only some policies give it work, so it has a dump only if it takes a step.
    bool calibrated = false;  ///< It works on codes, whose ranges must be measured just before it.
    /// Takes the place of `run` where the target is known, if the pass depends on it.
    void (*run_for)(Recorder<Graph>&, const IntegerUnits&) = nullptr;
};

/// In running order. A name may recur.
std::span<const GraphPass> graph_passes();

const Registry<Graph>& graph_transformations();

}  // namespace Mln
