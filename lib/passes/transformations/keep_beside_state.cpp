// Writes or cuts out a part of a state on the GPU, where the state is, though the policy asks for the CPU. Only that
// part then crosses between the two.
//
//   UPDATE_REGION(state, x)   =>   UPDATE_REGION(state, x) policy(device = cuda)
#include "graph/state.hpp"
#include "passes/caches.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal KeepBesideState::check(const Graph& graph) const {
    const Node& kept = graph.node(node);
    if (Refusal refusal = check_opcode(kept, {Opcode::UpdateRegion, Opcode::Slice})) return refusal;
    if (kept.annotations.policy.device == Device::Cuda) return refuse("{} is on the GPU already", label(kept));
    const Node* state = state_behind(graph, kept.operands[0]);
    if (!state || !names_of_caches(graph).contains(state->name))
        return refuse("{} does not work on a cache", label(kept));
    if (device_of_state(graph) != Device::Cuda) return refuse("the state is on the host");
    return check_ungrouped(graph, kept);
}

void KeepBesideState::apply(Graph& graph) const {
    Annotations annotations = graph.node(node).annotations;
    annotations.policy.device = Device::Cuda;
    graph.annotate(node, annotations);
}

}  // namespace Mln
