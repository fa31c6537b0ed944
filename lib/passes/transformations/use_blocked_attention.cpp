// Chooses the lowering of attention that packs keys and values a block at a time, and never holds all scores.
//
//   ATTENTION(q, k, v)   =>   ATTENTION(q, k, v, blocked = 1)
#include "passes/attention.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal UseBlockedAttention::check(const Graph& graph) const {
    const Node& node = graph.node(attention);
    if (Refusal refusal = check_opcode(node, {Opcode::Attention})) return refusal;
    for (const char* lowering : {"blocked", "online", "streamed"})
        if (node.integer(lowering) != 0) return refuse("{} is {} already", label(node), lowering);
    if (node.is_constant()) return refuse("{} is a constant", label(node));
    if (node.annotations.policy.device != Device::Local) return refuse("{} is not on the CPU", label(node));
    if (node.annotations.policy.exact) return refuse("{} is exact, and would be rounded otherwise", label(node));
    if (node.results[0].dtype == DType::Float64)
        return refuse("the tiles of {} would not fit the registers in f64", label(node));
    for (const Value operand : std::span(node.operands).first(3))
        if (const Index& head = graph.type(operand).shape.back(); head.constant().value_or(0) < 1)
            return refuse("a head of {} has the size {}, not a constant above 0", label(node), head);
    return accepted;
}

NodeId UseBlockedAttention::apply(Graph& graph) const {
    return replace_with_copy(graph, attention, graph.node(attention).operands, {{"blocked", int64_t{1}}});
}

}  // namespace Mln
