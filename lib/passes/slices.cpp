#include "passes/slices.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// A slice that ends up before a product may be a copy, which only a large saving is sure to pay for.
bool drops_most(const Graph& graph, const Node& slice) {
    const auto most = [&](const Shape& shape) { return graph.ranges().upper_bound(product(shape)).value_or(0); };
    return 2 * most(shape_of(slice)) <= most(graph.type(slice.operands[0]).shape);
}

/// The nodes of which all readers need the same part, and that could compute only that.
std::set<NodeId> find_narrowable(const Graph& graph) {
    std::map<NodeId, std::vector<Part>> requests;
    std::set<NodeId> narrowable;
    const std::vector<NodeId> order = graph.nodes();
    for (const NodeId id : std::views::reverse(order)) {
        const Node& node = graph.node(id);
        if (node.is_constant()) continue;
        if (node.opcode == Opcode::Slice && drops_most(graph, node))
            requests[node.operands[0].node].push_back(part_of(node));
        const std::vector<Part>& wanted = requests[id];
        if (wanted.empty() || std::ranges::count(wanted, wanted[0]) != std::ssize(graph.readers(id))) continue;
        const std::optional<std::vector<Part>> parts = operand_parts(graph, node, wanted[0]);
        if (!parts) continue;
        narrowable.insert(id);
        for (size_t i = 0; i < parts->size(); ++i) requests[node.operands[i].node].push_back((*parts)[i]);
    }
    return narrowable;
}

/// Those on the way to a product or a reduction, readers first. Mere elementwise work is better left as an epilogue.
std::vector<NodeId> worth_narrowing(const Graph& graph, const std::set<NodeId>& narrowable) {
    std::vector<NodeId> order;
    std::set<NodeId> worth;
    const auto is_worth = [&](Value operand) { return worth.contains(operand.node); };
    for (const NodeId id : graph.nodes()) {
        const bool is_heavy = graph.category(id) == Category::Contraction || graph.category(id) == Category::Reduction;
        if (!narrowable.contains(id) || (!is_heavy && std::ranges::none_of(graph.node(id).operands, is_worth)))
            continue;
        worth.insert(id);
        order.push_back(id);
    }
    std::ranges::reverse(order);
    return order;
}

}  // namespace

void hoist_slices(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : worth_narrowing(graph, find_narrowable(graph))) {
        // Each path of a fork, such as a residual connection, has brought a slice of its own.
        std::vector<NodeId> slices(graph.readers(id).begin(), graph.readers(id).end());
        std::ranges::sort(slices, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
        const auto is_slice = [&](NodeId reader) { return graph.node(reader).opcode == Opcode::Slice; };
        if (!std::ranges::all_of(slices, is_slice)) continue;
        for (const NodeId other : std::span(slices).subspan(1))
            recorder.try_apply(CommonSubexpression{slices.front(), other});
        recorder.try_apply(HoistSlice{slices.front()});
    }
}

}  // namespace Mln
