// Rounding keeps the order, so a pool whose result is only rounded can take the largest code instead.
//
//   QUANTIZE(MAX_POOL_2D(x), s, z)   =>   MAX_POOL_2D(QUANTIZE(x, s, z))
#include <algorithm>

#include "graph/lower.hpp"
#include "passes/quantization.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal QuantizeBeforePool::check(const Graph& graph) const {
    const Node& node = graph.node(quantize);
    if (Refusal refusal = check_opcode(node, {Opcode::Quantize})) return refusal;
    const Node &pool = graph.producer(node.operands[0]), &scales = graph.producer(node.operands[1]);
    if (Refusal refusal = check_opcode(pool, {Opcode::MaxPool2D})) return refusal;
    if (Refusal refusal = check_mergeable(graph, pool, node)) return refusal;
    if (node.annotations.policy.dtype != node.results[0].dtype)
        return refuse("{} does not make codes of its policy's type", label(node));
    if (!only_reader(graph, pool.id)) return refuse("{} has other readers", label(pool));
    const auto is_positive = [](const Scalar& scale) { return std::get<double>(scale) > 0; };
    if (scales.opcode != Opcode::Const || shape_of(scales).size() > 1 || !graph.type(node.operands[2]).shape.empty() ||
        !std::ranges::all_of(elements_of(scales), is_positive))
        return refuse("{} has no literal scales above 0 for its channels, or several zero points", label(node));
    return accepted;
}

NodeId QuantizeBeforePool::apply(Graph& graph) const {
    const Node &node = graph.node(quantize), &pool = graph.producer(node.operands[0]);
    Rewrite rewrite(graph, quantize);
    const Value codes = rewrite.add_like(node, {pool.operands[0], node.operands[1], node.operands[2]});
    return rewrite.finish(rewrite.add_like(pool, {codes}));
}

}  // namespace Mln
