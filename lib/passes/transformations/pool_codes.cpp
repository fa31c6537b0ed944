// Dequantising by a positive scale keeps the order, so a pool can take the largest code.
//
//   MAX_POOL_2D(DEQUANTIZE(x, s, z))   =>   DEQUANTIZE(MAX_POOL_2D(x), s, z)
#include <cmath>

#include "graph/lower.hpp"
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_values.hpp"
#include "passes/moved_factor.hpp"

namespace Mln {
namespace {

bool is_positive_number(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    if (node.opcode != Opcode::Const || product(shape_of(node)) != 1) return false;
    const double number = std::get<double>(elements_of(node).front());
    return std::isfinite(number) && number > 0;
}

}  // namespace

Refusal PoolCodes::check(const Graph& graph) const {
    const Node& node = graph.node(pool);
    if (Refusal refusal = check_opcode(node, {Opcode::MaxPool2D})) return refusal;
    const Node& decode = *MovedFactor::of(graph, node.operands[0]).source;
    if (Refusal refusal = check_opcode(decode, {Opcode::Dequantize})) return refusal;
    if (Refusal refusal = check_mergeable(graph, decode, node)) return refusal;
    const auto is_scalar = [&](size_t operand) { return graph.type(decode.operands[operand]).shape.size() <= 1; };
    const TensorType& codes = graph.type(decode.operands[0]);
    if (bits_of(codes.dtype) > 16 || codes.shape != shape_of(decode) || !is_scalar(1) || !is_scalar(2) ||
        !is_positive_number(graph, decode.operands[1]) || !scalar_of(graph, decode.operands[2]))
        return refuse("{} does not take codes of up to 16 bits by one literal scale above 0", label(decode));
    // Such a window would give -inf, which is no code.
    if (node.extents("dilations") != Shape{1, 1}) return refuse("a window of {} may be all padding", label(node));
    return accepted;
}

NodeId PoolCodes::apply(Graph& graph) const {
    const Node& node = graph.node(pool);
    const MovedFactor image = MovedFactor::of(graph, node.operands[0]);
    Rewrite rewrite(graph, pool);
    std::vector<Value> operands = image.source->operands;
    operands[0] = rewrite.add(Opcode::MaxPool2D, {image.move(rewrite, operands[0])}, node.attributes);
    return rewrite.finish(rewrite.add(Opcode::Dequantize, operands));
}

}  // namespace Mln
