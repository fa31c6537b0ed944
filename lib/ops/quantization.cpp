// Between real numbers and integer codes, and between the scales of integers. Parameters are operands, which broadcast.
#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

DType operand_dtype(const Inference& inference, size_t operand, bool (*accepts)(DType), std::string_view kind) {
    const DType dtype = inference.operands[operand].dtype;
    const std::string& name = inference.graph.definition(inference.node.opcode).operands[operand].name;
    if (!accepts(dtype)) fail("its {} must be {}, not {}", name, kind, name_of(dtype));
    return dtype;
}

DType real_operand(const Inference& inference, size_t operand) {
    return operand_dtype(inference, operand, [](DType each) { return is_float(each); }, "a float");
}

DType integer_operand(const Inference& inference, size_t operand) {
    return operand_dtype(
        inference, operand, [](DType each) { return !is_float(each) && each != DType::Bool; }, "an integer");
}

/// Halves go away from zero.
Expr round_away(KernelBuilder& kernel, const Expr& value) {
    const Expr x = kernel.let("steps", value), half = constant(x.dtype, 0.5);
    const Expr even = kernel.let("nearest", compute(Op::Round, {x}));
    const Expr away = select(less(x, constant(x.dtype, 0.0)), x - half, x + half);
    return select(equal(compute(Op::Abs, {x - even}), half), away, even);
}

DType quantized_dtype(const Inference& inference) {
    const std::string& ties = inference.node.text("ties");
    if (ties != "even" && ties != "away") fail("its ties go to \"even\" or \"away\", not {}", quote(ties));
    const DType input = real_operand(inference, 0), scale = real_operand(inference, 1);
    if (input != scale) fail("its input is {} and its scale {}; cast one", name_of(input), name_of(scale));
    return integer_operand(inference, 2);
}

Expr quantize(const Point& point) {
    const Expr steps = point.x() / point.y();
    const Expr& zero_point = point.operands[2];
    const Expr whole =
        point.node.text("ties") == "even" ? compute(Op::Round, {steps}) : round_away(point.kernel, steps);
    const DType exact = bits_of(zero_point.dtype) > 16 ? DType::Float64 : steps.dtype;
    return cast(zero_point.dtype, cast(exact, whole) + cast(exact, zero_point));
}

DType dequantized_dtype(const Inference& inference) {
    integer_operand(inference, 0);
    integer_operand(inference, 2);
    return real_operand(inference, 1);
}

Expr dequantize(const Point& point) {
    const Expr &codes = point.x(), &scale = point.y(), &zero_point = point.operands[2];
    const DType wide = std::max(bits_of(codes.dtype), bits_of(zero_point.dtype)) > 16 ? DType::Int64 : DType::Int32;
    return cast(scale.dtype, cast(wide, codes) - cast(wide, zero_point)) * scale;
}

/// The result is i32, also for an input of i64.
DType rescaled_dtype(const Inference& inference) {
    operand_dtype(inference, 0, [](DType each) { return each == DType::Int32 || each == DType::Int64; }, "i32 or i64");
    for (const size_t parameter : {1, 2})
        operand_dtype(inference, parameter, [](DType each) { return each == DType::Int32; }, "i32");
    const std::vector<int64_t> clamp = inference.node.integers("clamp");
    const bool is_range = clamp.size() == 2 && INT32_MIN <= clamp[0] && clamp[0] <= clamp[1] && clamp[1] <= INT32_MAX;
    if (!clamp.empty() && (!is_range || inference.operands[0].dtype != DType::Int32))
        fail("its clamp must be the least and the most of a range of i32, and its input i32");
    const int64_t spare_bits = inference.node.integer("spare_bits");
    if (spare_bits < 0 || spare_bits > 30 || (spare_bits > 0 && clamp.empty()))
        fail("its spare_bits must be from 0 to 30, and need a clamp");
    return DType::Int32;
}

Expr shifted_left(Expr value, Expr count) {
    return compute(Op::ShiftLeft, {std::move(value), std::move(count)});
}

Expr shifted_right(Expr value, Expr count) {
    return compute(Op::ShiftRight, {std::move(value), std::move(count)});
}

Expr wide(Expr value) {
    return cast(DType::Int64, std::move(value));
}

Expr wide(int64_t value) {
    return constant(DType::Int64, value);
}

/// input * multiplier * 2^(shift - 31), rounded twice as TFLite does: halves go up when the product drops its low
/// 31 bits, and away from zero in the shift to the right. All but the product stays in 32 bits, to fill vectors.
Expr rescale_narrow(const Point& point) {
    KernelBuilder& kernel = point.kernel;
    const Expr zero = point.number(0), one = point.number(1), shift = kernel.let("shift", point.operands[2]);
    const Expr product = wide(shifted_left(point.x(), maximum(shift, zero))) * wide(point.y());
    const Expr wrapped = kernel.let("wrapped", cast(DType::Int32, shifted_right(product + wide(1 << 30), wide(31))));
    // Only the square of the lowest number wraps, and nothing else gives the lowest number.
    const Expr high = kernel.let("high", select(equal(wrapped, lowest(DType::Int32)), highest(DType::Int32), wrapped));

    const Expr count = kernel.let("count", maximum(-shift, zero));
    const Expr mask = kernel.let("mask", shifted_left(one, count) - one);
    const Expr half = shifted_right(mask, one) + cast(DType::Int32, less(high, zero));
    return shifted_right(high, count) + cast(DType::Int32, less(half, compute(Op::And, {high, mask})));
}

/// The same for a multiplier that is not negative and a shift of at most 31 either way, and then a clamp. The second
/// rounding works on the magnitude, which has room for the half. A clamp from 0 up leaves no negative number to round.
Expr rescale_clamped(const Point& point) {
    KernelBuilder& kernel = point.kernel;
    const std::vector<int64_t> clamp = point.node.integers("clamp");
    const Expr zero = point.number(0), shift = kernel.let("shift", point.operands[2]);
    const auto count_of = [&](Expr places) {
        return compute(Op::And, {maximum(std::move(places), zero), point.number(31)});
    };
    Expr x = shifted_left(point.x(), count_of(shift));
    if (clamp[0] >= 0) x = maximum(x, zero);
    const auto high_half = [&] {
        if (point.y().op != Op::Constant || point.y().constant != Scalar(int64_t{1} << 30))
            return cast(DType::Int32,
                        shifted_right(wide(x) * wide(maximum(point.y(), zero)) + wide(1 << 30), wide(31)));
        const Expr whole = kernel.let("whole", x);
        return whole - shifted_right(whole, point.number(1));
    };
    const Expr high = kernel.let("high", high_half());

    const Expr count = kernel.let("count", cast(DType::UInt32, count_of(-shift))), one = constant(count.dtype, 1.0);
    const Expr size = cast(count.dtype, clamp[0] >= 0 ? high : compute(Op::Abs, {high}));
    const Expr half = shifted_right(shifted_left(one, count), one);
    const Expr rounded = kernel.let("rounded", shifted_right(size + half, count));
    const Expr least = constant(DType::Int32, clamp[0]), most = constant(DType::Int32, clamp[1]);
    if (clamp[0] >= 0) return maximum(cast(DType::Int32, minimum(rounded, cast(count.dtype, most))), least);
    const Expr steps = cast(DType::Int32, rounded);
    return minimum(maximum(select(less(high, zero), -steps, steps), least), most);
}

/// The same for an input that is first multiplied by 2^spare_bits, and is so small that all stays within 32 bits. The
/// shift must not be to the left.
Expr rescale_short(const Point& point) {
    KernelBuilder& kernel = point.kernel;
    const auto number = [](int64_t value) { return constant(DType::Int32, value); };
    const int64_t dropped = 31 - point.node.integer("spare_bits"), unit = int64_t{1} << dropped;
    const Expr x = kernel.let("term", point.x()), multiplier = kernel.let("multiplier", point.y());
    const Expr fraction = x * compute(Op::And, {multiplier, number(unit - 1)}) + number(unit / 2);
    const Expr high =
        kernel.let("high", x * shifted_right(multiplier, number(dropped)) + shifted_right(fraction, number(dropped)));

    const Expr count = kernel.let("count", -point.operands[2]);
    const Expr half = shifted_right(shifted_left(number(1), count), number(1));
    const Expr away = select(less(number(0), count), shifted_right(high, number(31)), number(0));
    const std::vector<int64_t> clamp = point.node.integers("clamp");
    return minimum(maximum(shifted_right(high + half + away, count), number(clamp[0])), number(clamp[1]));
}

/// An accumulator has up to 48 bits, so the multiplier is rounded to 16. The product is rounded once, halves up.
Expr rescale_wide(const Point& point) {
    const Expr multiplier = minimum(shifted_right(wide(point.y()) + wide(1 << 15), wide(16)), wide(0x7FFF));
    const Expr count = point.kernel.let("count", wide(15) - wide(point.operands[2]));
    return cast(DType::Int32, shifted_right(point.x() * multiplier + shifted_left(wide(1), count - wide(1)), count));
}

Expr rescale(const Point& point) {
    if (point.node.integer("spare_bits") != 0) return rescale_short(point);
    if (!point.node.extents("clamp").empty()) return rescale_clamped(point);
    return point.x().dtype == DType::Int32 ? rescale_narrow(point) : rescale_wide(point);
}

DType fake_quantized_dtype(const Inference& inference) {
    const Node& node = inference.node;
    const int64_t bits = node.integer("num_bits");
    if (bits < 2 || bits > 16) fail("its num_bits is {}, but must be from 2 to 16", bits);
    const auto least = static_cast<float>(node.real("min")), most = static_cast<float>(node.real("max"));
    if (!std::isfinite(most - least) || least >= most) fail("{} to {} is not a range to quantise", least, most);
    return common_float_dtype(inference);
}

/// The range is moved by less than a step, so that 0 is one of its values. TFLite works that out in f32.
Expr fake_quantize(const Point& point) {
    const Node& node = point.node;
    const auto least = static_cast<float>(node.real("min")), most = static_cast<float>(node.real("max"));
    const float first_code = node.integer("narrow_range") != 0 ? 1 : 0;
    const auto last_code = static_cast<float>((1 << node.integer("num_bits")) - 1);
    const float scale = (most - least) / (last_code - first_code);
    const float zero_point = std::round(std::clamp(first_code - least / scale, first_code, last_code));
    const Expr low = point.number((first_code - zero_point) * scale);
    const Expr high = point.number((last_code - zero_point) * scale);
    const Expr steps = (minimum(maximum(point.x(), low), high) - low) * point.number(1 / scale);
    return round_away(point.kernel, steps) * point.number(scale) + low;
}

}  // namespace

Family quantization_operators() {
    return {
        elementwise(Opcode::Quantize, {{"input"}, {"scale"}, {"zero_point"}}, quantized_dtype, quantize,
                    {{"ties", "even"}}),
        elementwise(Opcode::Dequantize, {{"codes"}, {"scale"}, {"zero_point"}}, dequantized_dtype, dequantize),
        elementwise(Opcode::Rescale, {{"input"}, {"multiplier"}, {"shift"}}, rescaled_dtype, rescale,
                    {{"clamp", Shape{}}, {"spare_bits", int64_t{0}}}),
        elementwise(
            Opcode::FakeQuant, {{"input"}}, fake_quantized_dtype, fake_quantize,
            {{"min", 0.0, required}, {"max", 0.0, required}, {"num_bits", int64_t{8}}, {"narrow_range", int64_t{0}}}),
    };
}

}  // namespace Mln
