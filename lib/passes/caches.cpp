#include "passes/caches.hpp"

#include <algorithm>

#include "graph/state.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// The dimensions that say how much of a state is in use.
std::set<std::string> filled_lengths(const Graph& graph) {
    std::set<std::string> names;
    for (const NodeId id : graph.nodes())
        if (const Node& node = graph.node(id); node.opcode == Opcode::ReadExtent && node.integer("fills_state") != 0)
            names.insert(node.text("dimension"));
    return names;
}

}  // namespace

void choose_streamed_attention(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    const std::set<std::string> lengths = filled_lengths(graph);
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Attention) continue;
        const Index& keys = graph.type(node.operands[1]).shape.end()[-2];
        if (std::ranges::any_of(lengths, [&](const std::string& name) { return keys.uses(name); }))
            recorder.try_apply(UseStreamedAttention{id});
    }
}

void place_caches(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    if (device_of_state(graph) != Device::Cuda) return;
    for (const NodeId id : graph.nodes()) recorder.try_apply(KeepBesideState{id});
}

Refusal check_can_wait(const Graph& graph, const Node& node, NodeId moment) {
    for (const Value operand : node.operands) {
        if (const Node& producer = graph.producer(operand); producer.annotations.placement == Placement::Fused)
            if (Refusal refusal = check_can_wait(graph, producer, moment)) return refusal;
        for (const NodeId id : graph.readers(operand.node)) {
            const Node& other = graph.node(id);
            if (other.opcode == Opcode::UpdateRegion && other.operands[0] == operand && id != node.id &&
                !graph.precedes(moment, id))
                return refuse("{} reads what {} overwrites", label(node), label(other));
        }
    }
    return accepted;
}

}  // namespace Mln
