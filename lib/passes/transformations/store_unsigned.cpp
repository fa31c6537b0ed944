// Where all readers of i8 codes widen them, stores them as u8, which is how x86 multiplies them.
//
//   SUB(CAST(CAST(x, i8), i32), z)   =>   SUB(CAST(CAST(ADD(x, 128), u8), i32), z + 128)
#include <algorithm>

#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

/// The nodes that give the codes less a zero point, if nothing else reads them.
std::optional<std::set<NodeId>> widening_readers(const Graph& graph, NodeId codes) {
    const auto widens = [&](NodeId id) {
        const Node& node = graph.node(id);
        if (graph.category(id) != Category::Elementwise || check_mergeable(graph, graph.node(codes), node))
            return false;
        const std::optional<Centred> centred = as_centred(graph, {id});
        return centred && centred->codes.node == codes;
    };
    std::set<NodeId> found;
    for (const NodeId cast : graph.readers(codes)) {
        if (!widens(cast)) return std::nullopt;
        if (std::ranges::all_of(graph.readers(cast), widens))
            found.insert(graph.readers(cast).begin(), graph.readers(cast).end());
        else
            found.insert(cast);
    }
    return found.empty() ? std::nullopt : std::optional(found);
}

}  // namespace

Refusal StoreUnsigned::check(const Graph& graph) const {
    const Node& node = graph.node(codes);
    if (Refusal refusal = check_opcode(node, {Opcode::Cast})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.is_constant() || graph.type(node.operands[0]).dtype != DType::Int32 ||
        node.results[0].dtype != DType::Int8)
        return refuse("{} does not make i8 of i32 at run time", label(node));
    if (!widening_readers(graph, codes)) return refuse("not all readers of {} widen it", label(node));
    return accepted;
}

void StoreUnsigned::apply(Graph& graph) const {
    constexpr int64_t moved = 128;
    const std::set<NodeId> readers = widening_readers(graph, codes).value();
    Offset wide = as_offset(graph, graph.node(codes).operands[0]);
    if (graph.producer(wide.rest).annotations.placement == Placement::Fused) wide = {graph.node(codes).operands[0]};
    IntegerRewrite storing(graph, codes);
    const Value stored = storing.cast(storing.plus(wide.rest, wide.offset + moved), DType::UInt8);
    for (const NodeId id : readers) {
        const int64_t zero_point = as_centred(graph, {id}).value().zero_point + moved;
        IntegerRewrite rewrite(graph, id);
        rewrite.finish(rewrite.plus(rewrite.cast(stored, graph.type({id}).dtype), -zero_point));
    }
}

}  // namespace Mln
