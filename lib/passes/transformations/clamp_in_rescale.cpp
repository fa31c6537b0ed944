// Gives a RESCALE the lowering for multipliers and shifts as converters make them, and the clamp that follows it. After
// a ReLU, that need not round negative numbers at all.
//
//   MINIMUM(MAXIMUM(ADD(RESCALE(x, m, s), z), a), b)   =>   ADD(RESCALE(x, m, s, clamp = [a - z, b - z]), z)
//   RESCALE(x, m, s)                                   =>   RESCALE(x, m, s, clamp = all of i32)
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

struct Clamp {
    NodeId last;  ///< The node that the new ones replace.
    int64_t zero_point = 0;
    ValueRange range{INT32_MIN, INT32_MAX};
};

/// The literal with which the only reader of `id` does that to it.
std::optional<int64_t> next_operand(const Graph& graph, NodeId id, Opcode opcode) {
    if (graph.readers(id).size() != 1) return std::nullopt;
    const Node &node = graph.node(id), &reader = graph.node(*graph.readers(id).begin());
    if (reader.opcode != opcode || reader.results != node.results || check_mergeable(graph, node, reader))
        return std::nullopt;
    return scalar_of(graph, reader.operands[1]);
}

Clamp clamp_after(const Graph& graph, NodeId rescale) {
    NodeId last = rescale;
    const auto take = [&](Opcode opcode) {
        const std::optional<int64_t> number = next_operand(graph, last, opcode);
        if (number) last = *graph.readers(last).begin();
        return number;
    };
    const int64_t zero_point = take(Opcode::Add).value_or(0);
    const std::optional<int64_t> least = take(Opcode::Maximum), most = take(Opcode::Minimum);
    if (!least || !most || *least > *most) return {rescale};
    const ValueRange range{*least - zero_point, *most - zero_point};
    return range.fits(DType::Int32) ? Clamp{last, zero_point, range} : Clamp{rescale};
}

/// No step reads a weight. The only tables of this kind are those that the Circle reader makes, within these limits.
bool lies_within(const Graph& graph, Value parameter, int64_t least, int64_t most) {
    const ValueRange range = range_of(graph, parameter);
    return graph.producer(parameter).opcode == Opcode::Weight || (range.least >= least && range.most <= most);
}

}  // namespace

Refusal ClampInRescale::check(const Graph& graph) const {
    const Node& node = graph.node(rescale);
    if (Refusal refusal = check_opcode(node, {Opcode::Rescale})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.is_constant() || !node.extents("clamp").empty() || graph.type(node.operands[0]).dtype != DType::Int32)
        return refuse("{} is constant, has a clamp, or takes i64", label(node));
    if (!lies_within(graph, node.operands[1], 0, INT32_MAX) || !lies_within(graph, node.operands[2], -31, 31))
        return refuse("{} may have a negative multiplier, or shift by more than 31", label(node));
    return accepted;
}

NodeId ClampInRescale::apply(Graph& graph) const {
    const Node& node = graph.node(rescale);
    const Clamp clamp = clamp_after(graph, rescale);
    IntegerRewrite rewrite(graph, clamp.last);
    const Value steps = rewrite.add_like(node, node.operands, {{"clamp", Shape{clamp.range.least, clamp.range.most}}});
    return rewrite.finish(rewrite.plus(steps, clamp.zero_point));
}

}  // namespace Mln
