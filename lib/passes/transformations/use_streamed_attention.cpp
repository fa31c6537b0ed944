// Chooses the lowering of causal attention that reads keys and values where they lie, and skips those that are masked.
//
//   ATTENTION(q, k, v, causal = [n])   =>   ATTENTION(q, k, v, causal = [n], streamed = 1)
#include "passes/caches.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal UseStreamedAttention::check(const Graph& graph) const {
    Node node = graph.node(attention);
    if (Refusal refusal = check_opcode(node, {Opcode::Attention})) return refusal;
    if (node.integer("streamed") != 0) return refuse("{} is streamed already", label(node));
    if (node.is_constant()) return refuse("{} is a constant", label(node));
    if (node.annotations.policy.device != Device::Local) return refuse("{} is not on the CPU", label(node));
    if (node.annotations.policy.exact) return refuse("{} is exact, and would be rounded otherwise", label(node));
    node.attributes["streamed"] = int64_t{1};
    try {
        std::vector<TensorType> results;
        graph.infer(node, results);
    } catch (const Error& error) {
        return refuse("{}", error.diagnostics().front().message);
    }
    return accepted;
}

NodeId UseStreamedAttention::apply(Graph& graph) const {
    return replace_with_copy(graph, attention, graph.node(attention).operands, {{"streamed", int64_t{1}}});
}

}  // namespace Mln
