// Chooses the lowering of attention that goes through the keys in blocks, and never holds all scores.
//
//   ATTENTION(q, k, v)   =>   ATTENTION(q, k, v, online = 1)
#include "passes/gpu_choices.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal UseOnlineAttention::check(const Graph& graph) const {
    const Node& node = graph.node(attention);
    if (Refusal refusal = check_opcode(node, {Opcode::Attention})) return refusal;
    if (node.integer("online") != 0) return refuse("{} is online already", label(node));
    if (node.integer("blocked") != 0) return refuse("{} is blocked already", label(node));
    if (node.is_constant()) return refuse("{} is a constant", label(node));
    if (node.annotations.policy.exact) return refuse("{} is exact, and would be rounded otherwise", label(node));
    if (node.results[0].dtype == DType::Float64)
        return refuse("the tiles of {} would be too large in f64", label(node));
    for (const Value operand : std::span(node.operands).first(3)) {
        const Index& head = graph.type(operand).shape.back();
        if (const int64_t size = head.constant().value_or(0); size < 1 || size > largest_online_head)
            return refuse("a head of {} has the size {}, not a constant from 1 to {}", label(node), head,
                          largest_online_head);
    }
    return accepted;
}

NodeId UseOnlineAttention::apply(Graph& graph) const {
    return replace_with_copy(graph, attention, graph.node(attention).operands, {{"online", int64_t{1}}});
}

}  // namespace Mln
