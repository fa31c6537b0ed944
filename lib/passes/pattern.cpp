#include "passes/pattern.hpp"

#include <algorithm>
#include <cmath>

#include "graph/lower.hpp"

namespace Mln {

std::optional<double> uniform_value(const Graph& graph, Value value) {
    constexpr std::array repeating{Opcode::BroadcastTo, Opcode::Fill, Opcode::Reshape,
                                   Opcode::Slice,       Opcode::Tile, Opcode::Transpose};
    const Node* node = &graph.producer(value);
    while (std::ranges::count(repeating, node->opcode) > 0) node = &graph.producer(node->operands[0]);
    if (node->opcode == Opcode::ZerosLike) return 0;
    if (node->opcode != Opcode::Const) return std::nullopt;
    const std::vector<Scalar> elements = elements_of(*node);
    if (elements.empty() || std::ranges::count(elements, elements[0]) != std::ssize(elements)) return std::nullopt;
    return std::get<double>(convert(elements[0], DType::Float64));
}

std::optional<Scaled> as_scaled(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Mul && node.opcode != Opcode::Div) return std::nullopt;
    for (size_t side = 0; side < (node.opcode == Opcode::Mul ? 2 : 1); ++side) {
        const double number = uniform_value(graph, node.operands[1 - side]).value_or(0);
        if (std::isnormal(number) && graph.type(node.operands[side]).shape == shape_of(node))
            return Scaled{node.operands[side], node.opcode == Opcode::Mul ? number : 1 / number};
    }
    return std::nullopt;
}

Refusal check_replaceable(const Graph& graph, const Members& members, NodeId last) {
    const Node& result = graph.node(last);
    if (result.is_constant()) return refuse("{} is a constant", label(result));
    if (result.annotations.policy.exact) return refuse("{} is exact, and would be rounded otherwise", label(result));
    for (const NodeId id : members) {
        const Node& member = graph.node(id);
        if (Refusal refusal = check_rewritable(graph, member)) return refusal;
        if (Refusal refusal = check_same_policy(member, result)) return refusal;
        if (id == last) continue;
        for (const NodeId reader : graph.readers(id))
            if (!members.contains(reader)) return refuse("{} also reads {}", label(graph.node(reader)), label(member));
    }
    return accepted;
}

Value add_in_place_of(const Graph& graph, Rewrite& rewrite, const Members& members, Node node) {
    std::vector<NodeId> order(members.begin(), members.end());
    std::ranges::sort(order, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    for (const NodeId id : order)
        for (const std::string& origin : graph.node(id).origins)
            if (std::ranges::count(node.origins, origin) == 0) node.origins.push_back(origin);
    node.path = graph.node(order.back()).path;
    std::vector<Value> operands = node.operands;
    return rewrite.adopt(std::move(node), std::move(operands));
}

void replace_with_ancestry(Graph& graph, NodeId last, Value value) {
    graph.replace_uses({last}, value);
    for (std::vector<Value> pending{{last}}; !pending.empty();) {
        const NodeId id = pending.back().node;
        pending.pop_back();
        if (id == value.node || !graph.find(id) || !graph.readers(id).empty() || !is_dataflow(graph, id)) continue;
        std::ranges::copy(graph.node(id).operands, std::back_inserter(pending));
        remove_node(graph, id);
    }
}

}  // namespace Mln
