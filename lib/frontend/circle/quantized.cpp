#include "frontend/circle/quantized.hpp"

#include <algorithm>
#include <cmath>

#include "support/lexer.hpp"

namespace Mln::Circle {
namespace {

/// A scalar if the values are all the same, and otherwise a table that broadcasts along `axis`.
template <typename Number>
Tensor parameter(const Tensor& x, const std::vector<Number>& values, int64_t axis, DType dtype,
                 const std::string& key) {
    if (std::ranges::count(values, values.at(0)) == std::ssize(values))
        return x.builder().literal(dtype, {}, {values[0]});
    return along_axis(x.builder().table(key, dtype, {std::ssize(values)}, {values.begin(), values.end()}), axis,
                      x.rank());
}

[[noreturn]] void refuse(Activation activation, std::string_view where) {
    unsupported("it has the fused activation {}{}",
                activation == Activation::Tanh ? "TANH" : std::to_string(static_cast<int>(activation)), where);
}

}  // namespace

Coding Coding::of(const TensorEntry& tensor) {
    if (!tensor.quantparam || bits_of(*tensor.dtype) > 16)
        unsupported("it mixes quantised tensors with {}, which is {}{}", quote(tensor.name), tensor.type,
                    tensor.quantparam ? "" : " without a scale");
    if (tensor.quantparam->scales.size() != 1) unsupported("{} has a scale for each channel", quote(tensor.name));
    const Coding coding{static_cast<float>(tensor.quantparam->scales[0]), tensor.quantparam->zero_points[0],
                        *tensor.dtype};
    if (coding.zero_point < coding.least() || coding.zero_point > coding.most())
        fail("{} has the zero point {}, which {} cannot hold", quote(tensor.name), coding.zero_point, tensor.type);
    return coding;
}

int64_t Coding::code(double real) const {
    const double steps = std::isnan(real) ? 0 : std::round(static_cast<float>(real) / scale);
    return std::clamp(static_cast<int64_t>(std::clamp(steps, -1e9, 1e9)) + zero_point, least(), most());
}

Tensor Quantized::steps() const {
    const Tensor wide = cast(codes, DType::Int32);
    return coding.zero_point == 0 ? wide : wide - static_cast<double>(coding.zero_point);
}

Tensor Quantized::narrow_steps() const {
    return centered(codes, {{coding.scale}, {coding.zero_point}}, {});
}

Tensor activate(const Tensor& x, Activation activation) {
    switch (activation) {
        case Activation::None: return x;
        case Activation::Relu: return emit(Opcode::Relu, {x});
        case Activation::ReluN1To1: return emit(Opcode::ReluN1To1, {x});
        case Activation::Relu6: return emit(Opcode::Relu6, {x});
        case Activation::Tanh: return emit(Opcode::Tanh, {x});
    }
    refuse(activation, "");
}

Multiplier Multiplier::of(double factor) {
    if (!std::isfinite(factor)) fail("its scales come to a factor of {}", factor);
    int shift = 0;
    int64_t fraction = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
    if (fraction == int64_t{1} << 31) fraction /= 2, ++shift;
    if (shift > 30) unsupported("its scales come to a factor of {}, which overflows 32 bits", factor);
    return shift < -31 ? Multiplier{} : Multiplier{fraction, shift};
}

Tensor rescale(const Tensor& x, Multiplier multiplier) {
    Builder& builder = x.builder();
    return emit(Opcode::Rescale, {x, builder.literal(DType::Int32, {}, {multiplier.fraction}),
                                  builder.literal(DType::Int32, {}, {multiplier.shift})});
}

Tensor rescale(const Tensor& x, double factor) {
    return factor == 1 ? cast(x, DType::Int32) : rescale(x, Multiplier::of(factor));
}

Tensor rescale(const Tensor& x, const std::vector<double>& factors, const std::string& name) {
    if (factors.size() == 1) return rescale(x, Multiplier::of(factors[0]));
    Elements fractions, shifts;
    for (const double factor : factors) {
        const Multiplier multiplier = Multiplier::of(factor);
        fractions.emplace_back(multiplier.fraction);
        shifts.emplace_back(multiplier.shift);
    }
    const Integers shape{std::ssize(factors)};
    return emit(Opcode::Rescale, {x, x.builder().table(name + "/multipliers", DType::Int32, shape, fractions),
                                  x.builder().table(name + "/shifts", DType::Int32, shape, shifts)});
}

Tensor to_codes(const Tensor& steps, const Coding& coding, Activation activation) {
    switch (activation) {
        case Activation::None: return to_codes(steps, coding, -HUGE_VAL, HUGE_VAL);
        case Activation::Relu: return to_codes(steps, coding, 0, HUGE_VAL);
        case Activation::ReluN1To1: return to_codes(steps, coding, -1, 1);
        case Activation::Relu6: return to_codes(steps, coding, 0, 6);
        default: refuse(activation, " on quantised values");
    }
}

Tensor to_codes(const Tensor& steps, const Coding& coding, double least, double most) {
    const Tensor codes = coding.zero_point == 0 ? steps : steps + static_cast<double>(coding.zero_point);
    return cast(clamp(codes, static_cast<double>(coding.code(least)), static_cast<double>(coding.code(most))),
                coding.dtype);
}

Tensor requantize(const Quantized& x, const Coding& coding, Activation activation) {
    if (x.coding == coding && activation == Activation::None) return x.codes;
    return to_codes(rescale(x.steps(), double{x.coding.scale} / coding.scale), coding, activation);
}

Tensor quantize(const Tensor& real, const QuantParam& param, DType dtype, const std::string& name) {
    return emit(
        Opcode::Quantize,
        {cast(real, DType::Float32), parameter(real, param.scales, param.axis, DType::Float32, name + "/scales"),
         parameter(real, param.zero_points, param.axis, dtype, name + "/zero_points")},
        {{"ties", "away"}});
}

Tensor dequantize(const Tensor& codes, const QuantParam& param, const std::string& name) {
    return emit(Opcode::Dequantize,
                {codes, parameter(codes, param.scales, param.axis, DType::Float32, name + "/scales"),
                 parameter(codes, param.zero_points, param.axis, DType::Int32, name + "/zero_points")});
}

Tensor centered(const Tensor& codes, const QuantParam& param, const std::string& name) {
    if (std::ranges::count(param.zero_points, 0) == std::ssize(param.zero_points)) return codes;
    const DType wide = bits_of(codes.dtype()) <= 8 ? DType::Int16 : DType::Int32;
    return cast(codes, wide) - parameter(codes, param.zero_points, param.axis, wide, name + "/zero_points");
}

Tensor rounded_quotient(const Tensor& x, const Operand& divisor) {
    const Tensor whole = divisor.like(x), half = whole / 2.0;
    return (x + select(less(x, 0.0), -half, half)) / whole;
}

Tensor shift_left(const Operand& x, const Operand& count) {
    return emit(Opcode::LeftShift, {x, count});
}

Tensor shift_right(const Operand& x, const Operand& count) {
    return emit(Opcode::RightShift, {x, count});
}

}  // namespace Mln::Circle
