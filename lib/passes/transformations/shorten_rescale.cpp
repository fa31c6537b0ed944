// A quantised ADD shifts each term up before it scales it. With so few bits in the term, the product with the
// multiplier fits two words of 32 bits, and needs no lanes of 64.
//
//   RESCALE(MUL(x, 2^k), m, s, clamp)   =>   RESCALE(x, m, s, clamp, spare_bits = k)
#include <algorithm>
#include <bit>

#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

/// The k of a literal factor 2^k, if the node has one.
std::optional<int64_t> spare_bits_of(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Mul || graph.type(node.operands[0]) != node.results[0]) return std::nullopt;
    const int64_t factor = scalar_of(graph, node.operands[1]).value_or(0);
    if (factor < 2 || !std::has_single_bit<uint64_t>(factor)) return std::nullopt;
    return std::countr_zero<uint64_t>(factor);
}

}  // namespace

Refusal ShortenRescale::check(const Graph& graph) const {
    const Node& node = graph.node(rescale);
    if (Refusal refusal = check_opcode(node, {Opcode::Rescale})) return refusal;
    const Node& raised = graph.producer(node.operands[0]);
    const std::optional<int64_t> bits = spare_bits_of(graph, raised);
    if (!bits || node.extents("clamp").empty() || node.integer("spare_bits") != 0)
        return refuse("{} has no clamp, or does not read a product with a power of two", label(node));
    if (Refusal refusal = check_mergeable(graph, raised, node)) return refusal;
    const ValueRange range = range_of(graph, raised.operands[0]), shifts = range_of(graph, node.operands[2]);
    const int64_t room = int64_t{1} << std::min(*bits - 1, 30 - *bits);
    if (std::max(-range.least, range.most) >= room || shifts.least < -30 || shifts.most > 0 ||
        range_of(graph, node.operands[1]).least < 0)
        return refuse("{} may leave 32 bits, or shift to the left", label(node));
    return accepted;
}

NodeId ShortenRescale::apply(Graph& graph) const {
    const Node &node = graph.node(rescale), &raised = graph.producer(node.operands[0]);
    std::vector<Value> operands = node.operands;
    operands[0] = raised.operands[0];
    Rewrite rewrite(graph, rescale);
    return rewrite.finish(rewrite.add_like(node, operands, {{"spare_bits", spare_bits_of(graph, raised).value()}}));
}

}  // namespace Mln
