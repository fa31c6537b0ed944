// Reductions over axes, and running sums.
#include <algorithm>
#include <bit>
#include <cmath>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

/// An axis may be named twice, and those of a scalar mean nothing.
Integers axes_of(const Call& call) {
    const Tensor x = call.input(0);
    std::set<int64_t> axes;
    if (x.rank() > 0)
        for (const int64_t axis : call.integers(1)) axes.insert(x.axis(axis));
    return {axes.begin(), axes.end()};
}

Tensor reduced(const Call& call, Opcode opcode, const Tensor& x) {
    const auto [keep_dims] = call.options<bool>();
    return reduce(opcode, x, axes_of(call), keep_dims);
}

/// factor / count, as TFLite rounds it.
Multiplier divided(double factor, int64_t count) {
    const Multiplier whole = Multiplier::of(factor);
    const auto bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(count)));
    const int64_t shift = std::min({bits - 1, int64_t{32}, 31 + whole.shift});
    return {(whole.fraction << shift) / count, whole.shift - shift};
}

Tensor mean_steps(const Tensor& sums, double factor, const Index& count) {
    if (count.constant()) return rescale(sums, divided(factor, std::max<int64_t>(*count.constant(), 1)));
    constexpr double one = 1 << 20;
    const Tensor divisor = scalar_of(sums.builder(), max(count, 1)) * one;
    return cast(rounded_quotient(cast(sums, DType::Int64) * std::round(factor * one), divisor), DType::Int32);
}

/// How many elements make each result.
Index count_of(const Call& call) {
    Index count = 1;
    for (const int64_t axis : axes_of(call)) count = count * call.input(0).extent(axis);
    return count;
}

Importer summing(Opcode opcode) {
    return [=](const Call& call) {
        if (!call.is_quantized()) return reduced(call, opcode, call.input(0));
        const Quantized x = call.quantized(0);
        const Index count = opcode == Opcode::Mean ? count_of(call) : 1;
        const double factor = double{x.coding.scale} / call.output_coding().scale;
        return to_codes(mean_steps(reduced(call, Opcode::Sum, x.steps()), factor, count), call.output_coding());
    };
}

/// The order of codes is that of the numbers.
Importer choosing(Opcode opcode) {
    return [=](const Call& call) { return reduced(call, opcode, call.moved(0)); };
}

/// TFLite spreads the change of scale evenly over the factors, and rounds after each.
Tensor product_steps(const Call& call, int64_t count) {
    const Quantized x = call.quantized(0);
    const Multiplier share =
        Multiplier::of(x.coding.scale / std::pow(double{call.output_coding().scale}, 1.0 / static_cast<double>(count)));
    Tensor factors = cast(x.steps(), DType::Int64);
    for (int64_t front = 0; const int64_t axis : axes_of(call)) factors = move_axis(factors, axis, front++);
    Shape shape = reduced(call, Opcode::ReduceProd, x.codes).shape();
    shape.insert(shape.begin(), count);
    factors = reshape(factors, shape);

    const auto goes_on = [&](const Tensors& now) { return less(now[0], static_cast<double>(count)); };
    const auto step = [&](const Tensors& now) -> Tensors {
        return {now[0] + 1.0, cast(rescale(now[1] * gather(factors, now[0]), share), DType::Int64)};
    };
    const Tensors first{scalar_of(call.builder, 1), gather(factors, scalar_of(call.builder, 0))};
    return rescale(call.builder.repeat(first, goes_on, step)[1], share);
}

Outputs reduce_product(const Call& call) {
    if (!call.is_quantized()) return reduced(call, Opcode::ReduceProd, call.input(0));
    if (const int64_t count = count_of(call).constant().value_or(0); count > 0)
        return to_codes(product_steps(call, count), call.output_coding());
    return call.as_output(reduced(call, Opcode::ReduceProd, call.real(0)));
}

Outputs running_sum(const Call& call) {
    const auto [exclusive, reverse] = call.options<bool, bool>();
    const Attributes attributes{
        {"axis", call.integer(1)}, {"exclusive", int64_t{exclusive}}, {"reverse", int64_t{reverse}}};
    if (!call.is_quantized()) return emit(Opcode::CumSum, {call.input(0)}, attributes);
    const Quantized x = call.quantized(0);
    const double factor = double{x.coding.scale} / call.output_coding().scale;
    return to_codes(rescale(emit(Opcode::CumSum, {x.steps()}, attributes), factor), call.output_coding());
}

}  // namespace

Rules reduction_rules() {
    constexpr int reducer_options = 27;
    return {
        {"SUM", summing(Opcode::Sum), reducer_options},
        {"MEAN", summing(Opcode::Mean), reducer_options},
        {"REDUCE_MAX", choosing(Opcode::ReduceMax), reducer_options},
        {"REDUCE_MIN", choosing(Opcode::ReduceMin), reducer_options},
        {"REDUCE_ANY", choosing(Opcode::ReduceAny), reducer_options},
        {"REDUCE_ALL", choosing(Opcode::ReduceMin), reducer_options},
        {"REDUCE_PROD", reduce_product, reducer_options,
         "along an open extent, quantised values are computed in floats"},
        {"CUMSUM", running_sum, 102},
    };
}

}  // namespace Mln::Circle
