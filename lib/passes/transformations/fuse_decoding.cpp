// Gives a node a copy of its own of the decoding that it reads, inside its kernel. So a decoded weight is never stored,
// however many nodes use it.
//
//   w = DECODE(codes);  GATHER(w, ids);  FULLY_CONNECTED(x, w)   =>   GATHER(DECODE(codes) fused, ids);  ...
#include <algorithm>

#include "graph/decoding.hpp"
#include "graph/state.hpp"
#include "passes/codes.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// A cache is read where it is. So is a part of it for another device, or all of it would have to cross.
bool stays_apart(const Graph& graph, const Node& node, const Node& reader) {
    const bool is_part = node.opcode == Opcode::Slice && state_behind(graph, node.operands[0]);
    return node.is_constant() || is_updated_cache(graph, node) ||
           (is_part && node.annotations.policy.device != reader.annotations.policy.device);
}

bool awaits_fusing(const Graph& graph, Value value, const Node& reader) {
    const Node& node = graph.producer(value);
    return node.annotations.placement == Placement::Own && is_decoding(graph, node) &&
           !stays_apart(graph, node, reader);
}

Value fused_copy(Graph& graph, Value value, const Node& reader) {
    if (stays_apart(graph, graph.producer(value), reader)) return value;
    Node copy = graph.producer(value);
    for (Value& operand : copy.operands) operand = fused_copy(graph, operand, reader);
    copy.id = 0;
    copy.annotations = {reader.annotations.policy, Placement::Fused};
    return {graph.insert_before(reader.id, std::move(copy))};
}

void remove_if_unread(Graph& graph, NodeId id) {
    if (!graph.find(id) || graph.node(id).is_constant() || !graph.readers(id).empty()) return;
    const std::vector<Value> operands = graph.node(id).operands;
    remove_node(graph, id);
    for (const Value operand : operands) remove_if_unread(graph, operand.node);
}

}  // namespace

Refusal FuseDecoding::check(const Graph& graph) const {
    const Node& node = graph.node(reader);
    if (!is_dataflow(graph, reader) || node.is_constant()) return refuse("{} is not computed by a kernel", label(node));
    if (std::ranges::none_of(node.operands, [&](Value operand) { return awaits_fusing(graph, operand, node); }))
        return refuse("{} reads no decoded weight that has a kernel of its own", label(node));
    return accepted;
}

void FuseDecoding::apply(Graph& graph) const {
    const Node& node = graph.node(reader);
    for (size_t position = 0; position < node.operands.size(); ++position) {
        const Value decoded = node.operands[position];
        if (!awaits_fusing(graph, decoded, node)) continue;
        graph.set_operand(reader, position, fused_copy(graph, decoded, node));
        remove_if_unread(graph, decoded.node);
    }
}

}  // namespace Mln
