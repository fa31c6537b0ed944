// The graph transformations that make attention over many queries fast on a CPU, and their pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct UseBlockedAttention {
    static constexpr std::string_view name = "UseBlockedAttention";
    NodeId attention = 0;

    void declare(Arguments& arguments) { arguments.target(attention); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

struct FuseRearrangement {
    static constexpr std::string_view name = "FuseRearrangement";
    NodeId reader = 0;
    int64_t operand = 0;

    void declare(Arguments& arguments) {
        arguments.target(reader);
        arguments.parameter("operand", operand);
    }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

void choose_blocked_attention(Recorder<Graph>& recorder);

}  // namespace Mln
