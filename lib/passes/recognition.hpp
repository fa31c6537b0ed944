// The graph transformations that find one operator in the nodes that an exporter spelled it out with, and their pass.
// Each takes the last of those nodes.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct RecognizeAttention {
    static constexpr std::string_view name = "RecognizeAttention";
    NodeId last = 0;

    void declare(Arguments& arguments) { arguments.target(last); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct RecognizeNorm {
    static constexpr std::string_view name = "RecognizeNorm";
    NodeId last = 0;

    void declare(Arguments& arguments) { arguments.target(last); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct RecognizeGelu {
    static constexpr std::string_view name = "RecognizeGelu";
    NodeId last = 0;

    void declare(Arguments& arguments) { arguments.target(last); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

void recognize_operators(Recorder<Graph>& recorder);

}  // namespace Mln
