// Folds the two halves of a batch norm into the convolution or FULLY_CONNECTED before it. The new weights are new
// Folded nodes, so whoever shares the old ones is not affected.
//
//   MUL(CONV_2D(x, filter, bias), c)   =>   CONV_2D(x, MUL(filter, c), MUL(bias, c))
//   ADD(CONV_2D(x, filter, bias), c)   =>   CONV_2D(x, filter, ADD(bias, c))
#include <algorithm>
#include <cmath>

#include "graph/lower.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

constexpr size_t weights_operand = 1, bias_operand = 2;

/// The operand of a MUL or ADD that is not the layer.
Value other_operand(const Node& reader, const Node& layer) {
    return reader.operands[reader.operands[0].node == layer.id ? 1 : 0];
}

Refusal check_constant(const Graph& graph, Value value, const Node& layer) {
    if (!graph.producer(value).is_constant()) return refuse("{} is not a constant", label(graph.producer(value)));
    if (graph.type(value).dtype != layer.results[0].dtype)
        return refuse("{} and {} differ in element type", label(graph.producer(value)), label(layer));
    return accepted;
}

/// That `reader` combines each output channel of `layer` with one constant, and may be moved into it.
Refusal check_per_channel(const Graph& graph, const Node& layer, const Node& reader) {
    if (Refusal refusal = check_opcode(layer, {Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::Conv3D,
                                               Opcode::TransposeConv, Opcode::Conv3DTranspose, Opcode::FullyConnected}))
        return refusal;
    if (only_reader(graph, layer.id) != reader.id)
        return refuse("{} is not the only reader of {}", label(reader), label(layer));
    if (Refusal refusal = check_mergeable(graph, layer, reader)) return refusal;
    if (layer.annotations.policy.exact) return refuse("{} is exact, and folding changes its rounding", label(layer));
    if (!is_float(layer.results[0].dtype)) return refuse("{} does not compute floats", label(layer));

    const Value constant = other_operand(reader, layer);
    if (constant.node == layer.id) return refuse("{} reads {} twice", label(reader), label(layer));
    if (Refusal refusal = check_constant(graph, constant, layer)) return refusal;
    if (shape_of(reader) != shape_of(layer)) return refuse("{} broadcasts {}", label(reader), label(layer));
    const Shape extents = padded(graph.type(constant).shape, 1);
    const bool per_channel =
        std::all_of(extents.begin(), extents.end() - 1, [](const Index& each) { return each == 1; });
    if (!per_channel) return refuse("{} varies along more than the output channel", label(graph.producer(constant)));
    if (layer.operands.size() > bias_operand) return check_constant(graph, layer.operands[bias_operand], layer);
    return accepted;
}

/// The constant with its channels, if it has any, along the first of `rank` axes.
Value along_first_axis(const Graph& graph, Rewrite& rewrite, Value constant, size_t rank) {
    Shape shape(rank, Index(1));
    shape[0] = product(graph.type(constant).shape);
    return rewrite.reshape(constant, shape);
}

/// An infinite factor would turn each zero of the input, and of the padding, into NaN.
bool has_infinity(const Node& constant) {
    const auto is_infinite = [](const Scalar& element) { return std::isinf(std::get<double>(element)); };
    return constant.opcode == Opcode::Const && std::ranges::any_of(elements_of(constant), is_infinite);
}

NodeId replace_layer(Graph& graph, Rewrite& rewrite, const Node& layer, const Node& reader,
                     std::vector<Value> operands) {
    const Value folded = rewrite.add_like(layer, std::move(operands));
    graph.add_origins(folded.node, reader.origins);
    return rewrite.finish(folded);
}

}  // namespace

Refusal FoldScale::check(const Graph& graph) const {
    const Node& producer = graph.node(layer);
    if (Refusal refusal = check_opcode(graph.node(scale), {Opcode::Mul})) return refusal;
    if (Refusal refusal = check_per_channel(graph, producer, graph.node(scale))) return refusal;
    if (bits_of(producer.results[0].dtype) < 32)
        return refuse("the weights of {} are too narrow to be scaled safely", label(producer));
    if (has_infinity(graph.producer(other_operand(graph.node(scale), producer))))
        return refuse("{} multiplies by infinity", label(graph.node(scale)));
    return check_constant(graph, producer.operands[weights_operand], producer);
}

NodeId FoldScale::apply(Graph& graph) const {
    const Node& producer = graph.node(layer);
    const Value factors = other_operand(graph.node(scale), producer);
    Rewrite rewrite(graph, scale);
    std::vector<Value> operands = producer.operands;
    for (Value& operand : std::span(operands).subspan(weights_operand)) {
        // A depthwise filter has its channels last, where a vector broadcasts.
        const size_t rank = producer.opcode == Opcode::DepthwiseConv2D ? 1 : graph.type(operand).shape.size();
        operand = rewrite.add(Opcode::Mul, {operand, along_first_axis(graph, rewrite, factors, rank)});
    }
    return replace_layer(graph, rewrite, producer, graph.node(scale), std::move(operands));
}

Refusal FoldShift::check(const Graph& graph) const {
    const Node& producer = graph.node(layer);
    if (Refusal refusal = check_opcode(graph.node(shift), {Opcode::Add})) return refusal;
    if (Refusal refusal = check_per_channel(graph, producer, graph.node(shift))) return refusal;
    const Shape& offsets = graph.type(other_operand(graph.node(shift), producer)).shape;
    if (producer.operands.size() <= bias_operand && product(offsets) != shape_of(producer).back())
        return refuse("{} has no bias, and {} does not add a value for each channel", label(producer),
                      label(graph.node(shift)));
    return accepted;
}

NodeId FoldShift::apply(Graph& graph) const {
    const Node& producer = graph.node(layer);
    Rewrite rewrite(graph, shift);
    const Value offsets = along_first_axis(graph, rewrite, other_operand(graph.node(shift), producer), 1);
    std::vector<Value> operands = producer.operands;
    if (operands.size() > bias_operand)
        operands[bias_operand] = rewrite.add(Opcode::Add, {operands[bias_operand], offsets});
    else
        operands.push_back(offsets);
    return replace_layer(graph, rewrite, producer, graph.node(shift), std::move(operands));
}

}  // namespace Mln
