// Makes a product of codes run in integers. The weights take over the input's scales, and are then rounded with a scale
// for each output channel. The bias stays f32, and makes up for what that rounding does to an input at its means.
//
//   CONV_2D(DEQUANTIZE(x, s, z), filter, bias)
//     =>   ADD(DEQUANTIZE(CONV_2D(SUB(CAST(x, i32), z) fused, codes folded), scales folded, 0), bias folded)
#include <algorithm>

#include "graph/lower.hpp"
#include "passes/quantization.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {
namespace {

bool is_transposed(const Node& product) {
    return product.opcode == Opcode::TransposeConv || product.opcode == Opcode::Conv3DTranspose;
}

/// How a factor's axes take part in its product.
struct Roles {
    Shape summed;      ///< The axes that are summed over.
    Shape in_result;   ///< The others' extents, as they broadcast against the result.
    Index terms = 1;   ///< Of each sum.
    int64_t taps = 1;  ///< Those of a filter whose taps all go into each sum.
};

Roles roles_of(const Graph& graph, const Node& node, size_t position) {
    const Shape& shape = graph.type(node.operands[position]).shape;
    const int64_t rank = std::ssize(shape);
    if (node.opcode == Opcode::BatchMatMul) {
        const bool sums_last = (position == 0) != (node.integer(position == 0 ? "adjoint_left" : "adjoint_right") != 0);
        const int64_t inner = rank - (sums_last ? 1 : 2);
        Shape in_result = shape;
        in_result.end()[position == 0 ? -2 : -1] = shape[rank - (sums_last ? 2 : 1)];
        in_result.end()[position == 0 ? -1 : -2] = 1;
        return {{inner}, in_result, shape[inner]};
    }
    const int64_t channel = node.opcode == Opcode::DepthwiseConv2D ? rank - 1 : 0;
    Roles roles{.in_result = {shape[channel]}};
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (axis == channel) continue;
        roles.summed.emplace_back(axis);
        roles.terms = roles.terms * shape[axis];
        if (axis > 0 && axis + 1 < rank && !is_transposed(node)) roles.taps *= shape[axis].constant().value_or(1);
    }
    return roles;
}

/// The type in which no sum can overflow. A code less its zero point may be as large as the whole range.
DType accumulator_for(const Graph& graph, const Node& node) {
    const auto [least, most] = range_of_codes(*node.annotations.policy.dtype);
    const int64_t terms = graph.ranges().upper_bound(roles_of(graph, node, 1).terms).value_or(INT64_MAX);
    return terms <= INT32_MAX / ((most - least) * (most - least)) ? DType::Int32 : DType::Int64;
}

bool is_coded(const Graph& graph, const Node& node, Value factor) {
    const Node& decode = graph.producer(factor);
    if (decode.opcode != Opcode::Dequantize || check_ungrouped(graph, decode)) return false;
    const Shape& scales = graph.type(decode.operands[1]).shape;
    const auto is_literal = [&](Value operand) { return graph.producer(operand).opcode == Opcode::Const; };
    return graph.type(decode.operands[0]) == TensorType{*node.annotations.policy.dtype, shape_of(decode)} &&
           std::ranges::all_of(std::span(decode.operands).subspan(1), is_literal) &&
           graph.type(decode.operands[2]) == TensorType{*node.annotations.policy.dtype} &&
           (scales.empty() || (scales.size() == 1 && shares_channels(graph, node)));
}

/// The codes less their zero point, so that padding is 0. Only the product's kernel sees them at this width.
Value centred(Graph& graph, Rewrite& rewrite, const Node& node, const Node& decode) {
    const DType dtype = accumulator_for(graph, node);
    const int64_t zero_point = std::get<int64_t>(elements_of(graph.producer(decode.operands[2])).front());
    const Value wide = rewrite.add(Opcode::Cast, {decode.operands[0]}, {{"dtype", std::string(name_of(dtype))}});
    const Value zero = rewrite.add(Opcode::Const, {}, integer_literal(dtype, zero_point));
    const Value difference = rewrite.add(Opcode::Sub, {wide, zero});
    for (const Value each : {wide, difference}) graph.annotate(each.node, {node.annotations.policy, Placement::Fused});
    return difference;
}

/// What the weights' rounding takes from each output channel, for an input of `means`.
Value lost_by_rounding(Rewrite& rewrite, const WeightCodes& weights, const Roles& roles, Value input_scales,
                       std::span<const double> means) {
    const Value mean_steps =
        rewrite.add(Opcode::Div, {rewrite.add(Opcode::Const, {}, real_literal(means)), input_scales});
    const Value errors =
        rewrite.add(Opcode::Sub, {weights.steps, rewrite.add(Opcode::Cast, {weights.codes}, {{"dtype", "f32"}})});
    const Value sums = rewrite.add(Opcode::Sum, {rewrite.add(Opcode::Mul, {errors, mean_steps})},
                                   {{"axes", roles.summed}, {"keep_dims", int64_t{1}}});
    return rewrite.reshape(rewrite.add(Opcode::Mul, {sums, weights.scales}), roles.in_result);
}

}  // namespace

Refusal QuantizeProducts::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal = check_quantizable(graph, node)) return refusal;
    for (const Value factor : std::span(node.operands).first(2))
        if (!graph.producer(factor).is_constant() && !is_coded(graph, node, factor))
            return refuse("operand {} of {} is neither constant nor codes of its policy's type", text_of(factor),
                          label(node));
    const std::optional<std::vector<double>> reals = parse_reals(means);
    if (!reals) return refuse("its means are not numbers");
    if (!reals->empty() &&
        (!shares_channels(graph, node) || graph.type(node.operands[0]).shape.back() != std::ssize(*reals)))
        return refuse("{} cannot take {} means", label(node), reals->size());
    if (!std::ranges::all_of(nudges, [](char nudge) { return std::abs(nudge - no_nudge) <= largest_nudge; }))
        return refuse("its nudges are not digits from {} to {}", 0, 2 * largest_nudge);
    if (!nudges.empty() &&
        (!can_be_nudged(graph, node) || Mln::product(graph.type(node.operands[1]).shape) != std::ssize(nudges)))
        return refuse("{} cannot take {} nudges", label(node), nudges.size());
    return accepted;
}

NodeId QuantizeProducts::apply(Graph& graph) const {
    const Node& node = graph.node(product);
    Rewrite rewrite(graph, product);
    std::vector<Value> factors(node.operands.begin(), node.operands.begin() + 2);
    std::optional<Value> scales, bias;
    if (node.operands.size() > 2) bias = node.operands[2];
    const auto combine = [&](std::optional<Value>& total, Opcode opcode, Value more) {
        total = total ? rewrite.add(opcode, {*total, more}) : more;
    };

    std::optional<size_t> constant;
    for (size_t position = 0; position < factors.size(); ++position) {
        const Node& producer = graph.producer(factors[position]);
        if (producer.is_constant()) {
            constant = position;
        } else {
            combine(scales, Opcode::Mul, producer.operands[1]);
            factors[position] = centred(graph, rewrite, node, producer);
        }
    }
    if (constant) {
        const Roles roles = roles_of(graph, node, *constant);
        const Value scaled = rewrite.add(Opcode::Mul, {factors[*constant], *scales});
        const WeightCodes weights = round_weights(graph, rewrite, scaled, weight_dtype(*node.annotations.policy.dtype),
                                                  roles.summed, roles.taps, nudges);
        // Which taps of a transposed convolution reach a result depends on its position.
        if (!means.empty() && !is_transposed(node))
            combine(bias, Opcode::Add, lost_by_rounding(rewrite, weights, roles, *scales, *parse_reals(means)));
        factors[*constant] = weights.codes;
        scales = rewrite.reshape(weights.scales, roles.in_result);
    }

    const Value sums = rewrite.add(node.opcode, factors, node.attributes);
    const Value zero = rewrite.add(Opcode::Const, {}, integer_literal(DType::Int32, 0));
    Value result = rewrite.add(Opcode::Dequantize, {sums, *scales, zero});
    if (bias) result = rewrite.add(Opcode::Add, {result, *bias});
    graph.rename(result.node, node.name);
    return rewrite.finish(result);
}

}  // namespace Mln
