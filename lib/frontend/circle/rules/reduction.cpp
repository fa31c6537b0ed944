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

Importer summing(Opcode opcode) {
    return [=](const Call& call) {
        if (!call.is_quantized()) return reduced(call, opcode, call.input(0));
        const Quantized x = call.quantized(0);
        Index count = 1;
        if (opcode == Opcode::Mean)
            for (const int64_t axis : axes_of(call)) count = count * x.codes.extent(axis);
        const double factor = double{x.coding.scale} / call.output_coding().scale;
        return to_codes(mean_steps(reduced(call, Opcode::Sum, x.steps()), factor, count), call.output_coding());
    };
}

/// The order of codes is that of the numbers.
Importer choosing(Opcode opcode) {
    return [=](const Call& call) { return reduced(call, opcode, call.like_output(0)); };
}

Outputs reduce_product(const Call& call) {
    return call.as_output(reduced(call, Opcode::ReduceProd, call.is_quantized() ? call.real(0) : call.input(0)));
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
        {"REDUCE_PROD", reduce_product, reducer_options, "quantised values are computed in floats"},
        {"CUMSUM", running_sum, 102},
    };
}

}  // namespace Mln::Circle
