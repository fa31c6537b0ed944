// Where all readers of some codes take the zero point off again, stores the steps in their place, in i16.
//
//   SUB(CAST(CAST(ADD(x, z), i8), i32), z)   =>   CAST(CAST(x, i16), i32)
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

/// The nodes that give the codes less that zero point, if nothing else reads them.
std::optional<std::set<NodeId>> centring_readers(const Graph& graph, NodeId codes, int64_t zero_point) {
    std::set<NodeId> found;
    for (const NodeId cast : graph.readers(codes)) {
        if (graph.node(cast).opcode != Opcode::Cast) return std::nullopt;
        for (const NodeId id : zero_point == 0 ? std::multiset{cast} : graph.readers(cast)) {
            const Node& node = graph.node(id);
            if (graph.category(id) != Category::Elementwise || check_mergeable(graph, graph.node(codes), node))
                return std::nullopt;
            const std::optional<Centred> centred = as_centred(graph, {id});
            if (!centred || centred->codes.node != codes || centred->zero_point != zero_point) return std::nullopt;
            found.insert(id);
        }
    }
    return found.empty() ? std::nullopt : std::optional(found);
}

}  // namespace

Refusal CancelZeroPoint::check(const Graph& graph) const {
    const Node& node = graph.node(codes);
    if (Refusal refusal = check_opcode(node, {Opcode::Cast})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    const Value wide = node.operands[0];
    const DType dtype = node.results[0].dtype;
    if (node.is_constant() || graph.type(wide).dtype != DType::Int32 || !as_centred(graph, {codes}))
        return refuse("{} does not make bytes of i32 at run time", label(node));
    const auto [steps, zero_point] = as_offset(graph, wide);
    if (!range_of(graph, wide).fits(dtype) || graph.producer(steps).annotations.placement == Placement::Fused)
        return refuse("the operand of {} may not fit, or is already grouped", label(node));
    if (!centring_readers(graph, codes, zero_point))
        return refuse("not all readers of {} widen it and subtract {}", label(node), zero_point);
    return accepted;
}

void CancelZeroPoint::apply(Graph& graph) const {
    const auto [steps, zero_point] = as_offset(graph, graph.node(codes).operands[0]);
    const std::set<NodeId> readers = centring_readers(graph, codes, zero_point).value();
    const Value stored = IntegerRewrite(graph, codes).cast(steps, DType::Int16);
    for (const NodeId id : readers) {
        IntegerRewrite rewrite(graph, id);
        rewrite.finish(rewrite.cast(stored, graph.type({id}).dtype));
    }
}

}  // namespace Mln
