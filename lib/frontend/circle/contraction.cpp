#include "frontend/circle/contraction.hpp"

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln::Circle {
namespace {

bool scales_channels(const QuantParam& param, const Tensor& weights, int64_t channel_axis) {
    return param.scales.size() == 1 || param.axis == weights.axis(channel_axis);
}

/// Activations as counts of steps, and the sizes of those steps.
struct Measured {
    Tensor steps, scales;
};

// Rows that saturate have elements exactly between two codes, so these two round step by step as TFLite does.

Tensor nearest_code(const Tensor& x) {
    return emit(Opcode::Quantize, {x, 1.0, x.builder().literal(DType::Int8, {}, {int64_t{0}})}, {{"ties", "away"}});
}

Measured measure_symmetrically(const Tensor& x, const Integers& axes) {
    const Tensor largest = reduce(Opcode::ReduceMax, emit(Opcode::Abs, {x}), axes);
    const Tensor range = select(equal(largest, 0.0), 1.0, largest);
    return {nearest_code(x * (127.0 / range)), range / 127.0};
}

Measured measure_asymmetrically(const Tensor& x, const Integers& axes) {
    const Tensor least = cast(minimum(reduce(Opcode::ReduceMin, x, axes), 0.0), DType::Float64);
    const Tensor most = cast(maximum(reduce(Opcode::ReduceMax, x, axes), 0.0), DType::Float64);
    const Tensor exact = select(equal(least, most), 1.0, most - least) / 255.0, scales = cast(exact, x.dtype());
    const Tensor below = least / exact, above = most / exact;
    const Tensor zero_points = nearest_code(select(less(128.0 - below, 127.0 + above), -128.0 - below, 127.0 - above));
    const Tensor codes = nearest_code(cast(zero_points, x.dtype()) + x * (1.0 / scales));
    return {cast(codes, DType::Int16) - cast(zero_points, DType::Int16), scales};
}

std::optional<Tensor> as_bias(const std::optional<Tensor>& bias) {
    if (!bias || bias->size() == 0) return std::nullopt;
    return reshape(*bias, {bias->size()});
}

Tensor integer_sums(const Call& call, const Quantized& x, const Layer& layer, const Product& product) {
    const TensorEntry& declared = call.declared(layer.weights);
    const Tensor weights = call.input(layer.weights);
    if (!declared.quantparam || !scales_channels(*declared.quantparam, weights, layer.channel_axis))
        unsupported("its input is quantised, so {} needs one scale, or one for each output channel",
                    quote(declared.name));
    Tensors operands{x.narrow_steps(), centered(weights, *declared.quantparam, declared.name)};
    // The type of the bias is that of the sums, and those of 16-bit codes overflow 32 bits.
    if (const std::optional<Tensor> bias = as_bias(call.optional(layer.bias)))
        operands.push_back(*bias);
    else if (bits_of(x.coding.dtype) > 8)
        operands[0] = cast(operands[0], DType::Int64);

    // TFLite rounds the product of the two scales to a float, except in convolutions of signed codes.
    const bool rounds = declared.quantparam->scales.size() == 1 && (weights.rank() < 4 || !is_signed(x.coding.dtype));
    std::vector<double> factors = declared.quantparam->scales;
    for (double& factor : factors) {
        const double step = factor * x.coding.scale;
        factor = (rounds ? static_cast<float>(step) : step) / call.output_coding().scale;
    }
    return rescale(product(operands), factors, call.builder.source.name);
}

}  // namespace

Tensor fully_connected(const Tensors& operands) {
    return operands[0].builder().add(Opcode::FullyConnected, operands).at(0);
}

std::optional<SymmetricWeights> SymmetricWeights::of(const Call& call, size_t position, int64_t channel_axis) {
    const std::optional<QuantParam>& param = call.declared(position).quantparam;
    Tensor codes = call.input(position);
    if (!param || bits_of(codes.dtype()) != 8 || !scales_channels(*param, codes, channel_axis) ||
        std::ranges::count(param->zero_points, 0) != std::ssize(param->zero_points))
        return std::nullopt;
    if (codes.dtype() == DType::UInt8) {
        // TFLite had no i8 at first, and kept these in tensors of u8.
        if (call.is_circle() || call.declared(position).is_packed()) return std::nullopt;
        codes = emit(Opcode::Bitcast, {codes}, {{"dtype", "i8"}});
    }
    return SymmetricWeights{codes, param->scales};
}

Tensor SymmetricWeights::scale_table() const {
    Builder& builder = codes.builder();
    return builder.table(builder.source.name + "/scales", DType::Float32, {std::ssize(scales)},
                         {scales.begin(), scales.end()});
}

Tensor real_weights(const Call& call, size_t position) {
    const std::optional<SymmetricWeights> weights = SymmetricWeights::of(call, position);
    const TensorEntry& declared = call.declared(position);
    return weights ? dequantize(weights->codes, declared.quantparam.value(), declared.name) : call.real(position);
}

Tensor hybrid_product(const Tensor& x, const SymmetricWeights& weights, const Hybrid& hybrid, const Product& product) {
    const Measured measured = (hybrid.asymmetric ? measure_asymmetrically : measure_symmetrically)(x, hybrid.axes);
    const Tensor scales = cast(weights.scale_table(), x.dtype());
    return cast(product({measured.steps, weights.codes}), x.dtype()) * (measured.scales * scales);
}

Tensor contract(const Call& call, const Tensor& x, const Layer& layer, const Product& product) {
    if (call.is_quantized(layer.input)) {
        const Quantized codes{x, call.quantized(layer.input).coding};
        return to_codes(integer_sums(call, codes, layer, product), call.output_coding(), layer.activation);
    }
    if (!is_float(x.dtype()) && bits_of(x.dtype()) < 32) fail("its input has no scale");
    const auto real = [&](size_t position) {
        const Tensor values = call.real(position);
        return is_float(values.dtype()) && is_float(x.dtype()) ? cast(values, x.dtype()) : values;
    };
    const std::optional<Tensor> bias = call.has(layer.bias) ? as_bias(real(layer.bias)) : std::nullopt;
    const std::optional<SymmetricWeights> weights = SymmetricWeights::of(call, layer.weights, layer.channel_axis);
    if (weights && x.dtype() == DType::Float32) {
        const Tensor sums = hybrid_product(x, *weights, layer.hybrid, product);
        return activate(bias ? sums + *bias : sums, layer.activation);
    }
    Tensors operands{x, real(layer.weights)};
    if (bias) operands.push_back(*bias);
    return activate(product(operands), layer.activation);
}

}  // namespace Mln::Circle
