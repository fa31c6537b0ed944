// The graph transformations for state that is updated by region, and the passes that choose them.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct KeepBesideState {
    static constexpr std::string_view name = "KeepBesideState";
    NodeId node = 0;

    void declare(Arguments& arguments) { arguments.target(node); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

struct UseStreamedAttention {
    static constexpr std::string_view name = "UseStreamedAttention";
    NodeId attention = 0;

    void declare(Arguments& arguments) { arguments.target(attention); }
    Refusal check(const Graph& graph) const;
    NodeId apply(Graph& graph) const;
};

/// For attention over a cache on the CPU.
void choose_streamed_attention(Recorder<Graph>& recorder);
/// In a model that is part CPU and part GPU, no more of a cache then crosses than is used.
void place_caches(Recorder<Graph>& recorder);

/// Refuses to let a node wait until `moment`, if its kernel reads a value that an UPDATE_REGION overwrites before that.
Refusal check_can_wait(const Graph& graph, const Node& node, NodeId moment);

}  // namespace Mln
