// Rounds a factor of a product to codes of the policy's type. Its other readers keep the floats.
//
//   CONV_2D(x, filter)                =>   CONV_2D(DEQUANTIZE(QUANTIZE(x, s, z), s, z), filter)
//   CONV_2D(MAX_POOL_2D(x), filter)   =>   CONV_2D(DEQUANTIZE(MAX_POOL_2D(QUANTIZE(x, s, z)), s, z), filter)
#include <algorithm>

#include "passes/quantization.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {
namespace {

/// It has no origins, as it is no source node's value.
Value insert_for(Graph& graph, const Node& product, NodeId position, Opcode opcode, std::vector<Value> operands,
                 Attributes attributes = {}) {
    return {graph.insert_before(position, {.opcode = opcode,
                                           .operands = std::move(operands),
                                           .attributes = std::move(attributes),
                                           .path = product.path,
                                           .annotations = product.annotations})};
}

/// Products that read one value, such as those for queries, keys and values, share its codes.
std::optional<Value> equal_codes(const Graph& graph, const Node& product, Value floats, const Attributes& scales,
                                 const Attributes& zero_point) {
    for (const NodeId id : graph.readers(floats.node)) {
        const Node& node = graph.node(id);
        if (node.opcode == Opcode::Quantize && node.operands[0] == floats && node.text("ties") == "even" &&
            node.annotations == product.annotations && graph.precedes(id, product.id) &&
            graph.producer(node.operands[1]).attributes == scales &&
            graph.producer(node.operands[2]).attributes == zero_point)
            return Value{id};
    }
    return std::nullopt;
}

}  // namespace

Refusal QuantizeOperand::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal = check_quantizable(graph, node)) return refusal;
    if (operand < 0 || operand > 1 || graph.producer(node.operands[operand]).is_constant())
        return refuse("operand {} of {} is no factor that is computed at run time", operand, label(node));
    const std::vector<double> steps = parse_reals(scales).value_or(std::vector<double>{});
    if (steps.empty() || std::ranges::min(steps) <= 0) return refuse("its scales are not numbers above 0");
    if (steps.size() > 1 &&
        (!shares_channels(graph, node) || graph.type(node.operands[0]).shape.back() != std::ssize(steps)))
        return refuse("{} cannot take {} scales", label(node), steps.size());
    const auto [least, most] = range_of_codes(*node.annotations.policy.dtype);
    if (zero_point < least || zero_point > most) return refuse("its zero point is not from {} to {}", least, most);
    return accepted;
}

void QuantizeOperand::apply(Graph& graph) const {
    const Node& node = graph.node(product);
    const Value floats = node.operands[operand];
    const Attributes steps = real_literal(*parse_reals(scales));
    const Attributes zero = integer_literal(*node.annotations.policy.dtype, zero_point);
    // Rounding keeps the order, so a pool can take the largest code.
    const Node& source = graph.producer(floats);
    const bool pools = source.opcode == Opcode::MaxPool2D && graph.readers(source.id).size() == 1 &&
                       !check_ungrouped(graph, source) && source.annotations == node.annotations;

    std::optional<Value> codes = equal_codes(graph, node, floats, steps, zero);
    if (!codes) {
        const NodeId position = pools ? source.id : product;
        const Value scale = insert_for(graph, node, position, Opcode::Const, {}, steps);
        const Value offset = insert_for(graph, node, position, Opcode::Const, {}, zero);
        codes =
            insert_for(graph, node, position, Opcode::Quantize, {pools ? source.operands[0] : floats, scale, offset});
    }
    std::vector<Value> operands = graph.producer(*codes).operands;
    operands[0] = pools ? Value{insert_copy(graph, source.id, {*codes})} : *codes;
    graph.set_operand(product, operand, insert_for(graph, node, product, Opcode::Dequantize, std::move(operands)));
    if (pools) graph.erase(source.id);
}

}  // namespace Mln
