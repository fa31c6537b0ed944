// Gives a node copies of its own of the slices, transposes, broadcasts and reshapes that lead to one operand, inside
// its kernel. They are then only subscripts, whoever else reads them.
//
//   ATTENTION(TRANSPOSE(RESHAPE(SLICE(x))), ...)
//     =>   ATTENTION(TRANSPOSE(RESHAPE(SLICE(x) fused, axiswise = 1) fused) fused, ...)
#include <algorithm>
#include <ranges>

#include "graph/axis_groups.hpp"
#include "graph/decoding.hpp"
#include "passes/attention.hpp"
#include "passes/caches.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// If it merged axes into its last one, each element would cost a division.
bool keeps_rows_whole(const Graph& graph, const Node& reshape) {
    const Shape &from = graph.type(reshape.operands[0]).shape, &to = shape_of(reshape);
    const auto merges_last = [&](const AxisGroup& group) {
        return group.to.last == to.size() && group.from.last - group.from.first > 1;
    };
    return product(from) == product(to) && product(to) != 0 && std::ranges::none_of(axis_groups(from, to), merges_last);
}

bool only_rearranges(const Graph& graph, const Node& node) {
    constexpr std::array opcodes{Opcode::BroadcastTo, Opcode::Slice, Opcode::StridedSlice, Opcode::Transpose};
    return node.opcode == Opcode::Reshape ? keeps_rows_whole(graph, node)
                                          : std::ranges::count(opcodes, node.opcode) > 0;
}

/// From the operand backwards. Reshapes at the far end are views anyway.
std::vector<NodeId> rearrangement(const Graph& graph, const Node& reader, Value operand) {
    std::vector<NodeId> chain;
    for (const Node* node = &graph.producer(operand);; node = &graph.producer(node->operands[0])) {
        if (!only_rearranges(graph, *node) || node->annotations.placement != Placement::Own ||
            node->annotations.policy.device != reader.annotations.policy.device || is_decoding(graph, *node) ||
            check_rewritable(graph, *node) || check_can_wait(graph, *node, reader.id))
            break;
        chain.push_back(node->id);
    }
    while (!chain.empty() && graph.node(chain.back()).opcode == Opcode::Reshape) chain.pop_back();
    return chain;
}

}  // namespace

Refusal FuseRearrangement::check(const Graph& graph) const {
    const Node& node = graph.node(reader);
    if (Refusal refusal = check_opcode(node, {Opcode::Attention})) return refusal;
    if (node.annotations.placement != Placement::Own) return refuse("{} has no kernel of its own", label(node));
    if (operand < 0 || operand >= std::ssize(node.operands))
        return refuse("{} has no operand {}", label(node), operand);
    if (rearrangement(graph, node, node.operands[operand]).empty())
        return refuse("operand {} of {} is no rearrangement that has a kernel of its own", operand, label(node));
    return accepted;
}

void FuseRearrangement::apply(Graph& graph) const {
    const Node& node = graph.node(reader);
    const std::vector<NodeId> chain = rearrangement(graph, node, node.operands[operand]);
    Value value = graph.node(chain.back()).operands[0];
    for (const NodeId id : std::views::reverse(chain)) {
        Node copy = graph.node(id);
        copy.id = 0;
        copy.operands = {value};
        copy.annotations = {node.annotations.policy, Placement::Fused};
        if (copy.opcode == Opcode::Reshape) copy.attributes["axiswise"] = int64_t{1};
        value = {graph.insert_before(reader, std::move(copy))};
    }
    graph.set_operand(reader, operand, value);
    for (const NodeId id : chain)
        if (graph.readers(id).empty()) remove_node(graph, id);
}

}  // namespace Mln
