// Lets later steps rely on a weight of integers being all 0, as the zero points of symmetric codes are. No step reads
// a weight, so the recipes that use this one test it, and a replay with other values fails.
//
//   WEIGHT   =>   CAST(WEIGHT, all_zero = 1) folded
#include <algorithm>

#include "passes/integer_arithmetic.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal RequireZeros::check(const Graph& graph) const {
    const Node& node = graph.node(weight);
    if (Refusal refusal = check_opcode(node, {Opcode::Weight})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.results[0].dtype != DType::Int8 || node.integer("encoded") != 0)
        return refuse("{} does not hold plain i8", label(node));
    const auto may_read_cast = [&](NodeId reader) {
        const Node& each = graph.node(reader);
        return each.annotations.placement == Placement::Folded && each.opcode != Opcode::Cast;
    };
    if (graph.readers(weight).empty() || !std::ranges::all_of(graph.readers(weight), may_read_cast))
        return refuse("not all readers of {} are Folded, or one is a cast", label(node));
    return accepted;
}

NodeId RequireZeros::apply(Graph& graph) const {
    const std::set<NodeId> readers(graph.readers(weight).begin(), graph.readers(weight).end());
    const NodeId first = std::ranges::min(readers, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    const Value zeros =
        Rewrite(graph, first).add(Opcode::Cast, {Value{weight}}, {{"dtype", "i8"}, {"all_zero", int64_t{1}}});
    for (const NodeId reader : readers)
        for (size_t position = 0; position < graph.node(reader).operands.size(); ++position)
            if (graph.node(reader).operands[position].node == weight) graph.set_operand(reader, position, zeros);
    return zeros.node;
}

}  // namespace Mln
