// Arithmetic on elements, and conversions between types.
#include <algorithm>
#include <cmath>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

/// Two operands in a common unit, which is fine enough that bringing them to it loses little.
struct Aligned {
    Tensor left, right;
    double unit;
};

Aligned aligned(const Call& call, int spare_bits) {
    const Quantized a = call.quantized(0), b = call.quantized(1);
    const double twice_largest = 2.0 * std::max(a.coding.scale, b.coding.scale);
    const auto in_units = [&](const Quantized& x) {
        return rescale(x.steps() * std::ldexp(1, spare_bits), x.coding.scale / twice_largest);
    };
    return {in_units(a), in_units(b), std::ldexp(twice_largest, -spare_bits)};
}

bool has_wide_codes(const Call& call) {
    return bits_of(call.input(0).dtype()) > 8;
}

/// These give a count of the output's steps.
using Steps = std::function<Tensor(const Call&)>;

Steps sum_by(Opcode opcode) {
    return [opcode](const Call& call) {
        Aligned terms = aligned(call, has_wide_codes(call) ? 15 : 20);
        // The later term tends to be a layer's, which fuses with the sum. Its loops tile only if nothing precedes them.
        if (opcode == Opcode::Add && call.input(0).value() < call.input(1).value()) std::swap(terms.left, terms.right);
        return rescale(emit(opcode, {terms.left, terms.right}), terms.unit / call.output_coding().scale);
    };
}

Tensor product_steps(const Call& call) {
    const Quantized a = call.quantized(0), b = call.quantized(1);
    return rescale(a.steps() * b.steps(), a.coding.scale * b.coding.scale / call.output_coding().scale);
}

Tensor quotient_steps(const Call& call) {
    constexpr double one = 1 << 24, beyond_codes = 1 << 20;
    const Quantized a = call.quantized(0), b = call.quantized(1);
    const double factor = std::min(double{a.coding.scale} / b.coding.scale / call.output_coding().scale, beyond_codes);
    const Tensor divisor = cast(b.steps(), DType::Int64);
    const Tensor dividend = cast(a.steps(), DType::Int64) * emit(Opcode::Sign, {divisor}) * std::round(factor * one);
    const Tensor quotient = rounded_quotient(dividend, emit(Opcode::Abs, {divisor}) * one);
    return cast(clamp(quotient, -beyond_codes, beyond_codes), DType::Int32);
}

Tensor squared_difference_steps(const Call& call) {
    const Aligned terms = aligned(call, has_wide_codes(call) ? 0 : 7);
    return rescale(emit(Opcode::SquaredDifference, {terms.left, terms.right}),
                   terms.unit * terms.unit / call.output_coding().scale);
}

Importer binary(Opcode opcode, const Steps& steps) {
    return [=](const Call& call) -> Outputs {
        const auto [activation] = call.options<Activation>();
        if (call.is_quantized()) return to_codes(steps(call), call.output_coding(), activation);
        return activate(emit(opcode, {call.input(0), call.input(1)}), activation);
    };
}

Importer extreme(Opcode opcode) {
    return [=](const Call& call) -> Outputs { return emit(opcode, {call.moved(0), call.moved(1)}); };
}

Importer of_reals(Opcode opcode) {
    return [=](const Call& call) -> Outputs {
        if (!call.is_quantized()) return call.builder.add(opcode, call.inputs());
        Tensors reals;
        for (size_t i = 0; i < call.operands.size(); ++i) reals.push_back(call.real(i));
        return call.as_output(call.builder.add(opcode, reals).at(0));
    };
}

Outputs convert_type(const Call& call) {
    return cast(call.input(0), call.output_dtype());
}

Outputs bitcast_type(const Call& call) {
    return emit(Opcode::Bitcast, {call.input(0)}, {{"dtype", std::string(name_of(call.output_dtype()))}});
}

Outputs quantize_tensor(const Call& call) {
    if (!call.declared_output().quantparam) fail("its output has no scale");
    const std::optional<QuantParam>&from = call.declared(0).quantparam, &to = call.declared_output().quantparam;
    if (!from || from->scales.size() > 1 || to->scales.size() > 1) return call.as_output(call.real(0));
    const Tensor wide = cast(call.input(0), DType::Int32) - static_cast<double>(from->zero_points[0]);
    const Tensor steps = rescale(wide, from->scales[0] / to->scales[0]);
    if (call.output_dtype() == DType::Int32) return steps + static_cast<double>(to->zero_points[0]);
    return to_codes(steps, call.output_coding());
}

Outputs dequantize_tensor(const Call& call) {
    const Tensor real = call.real(0);
    if (!is_float(real.dtype())) fail("its input has no scale");
    return cast(real, call.output_dtype());
}

Outputs fake_quantize(const Call& call) {
    const auto [least, most, bits, narrow] = call.options<float, float, int32_t, bool>();
    return emit(Opcode::FakeQuant, {call.input(0)},
                {{"min", least}, {"max", most}, {"num_bits", int64_t{bits}}, {"narrow_range", int64_t{narrow}}});
}

/// Each shift count is clamped to the width, as in TensorFlow.
Outputs right_shift(const Call& call) {
    const Tensor x = call.input(0);
    return shift_right(x, clamp(call.input(1), 0.0, bits_of(x.dtype()) - 1));
}

}  // namespace

Rules arithmetic_rules() {
    return {
        {"ADD", binary(Opcode::Add, sum_by(Opcode::Add)), 11},
        {"SUB", binary(Opcode::Sub, sum_by(Opcode::Sub)), 28},
        {"MUL", binary(Opcode::Mul, product_steps), 21},
        {"DIV", binary(Opcode::Div, quotient_steps), 29},
        {"SQUARED_DIFFERENCE", binary(Opcode::SquaredDifference, squared_difference_steps)},
        {"MAXIMUM", extreme(Opcode::Maximum)},
        {"MINIMUM", extreme(Opcode::Minimum)},
        {"ADD_N", of_reals(Opcode::AddN), 0, in_floats},
        {"ATAN2", of_reals(Opcode::Atan2), 0, in_floats},
        {"FLOOR_DIV", of_reals(Opcode::FloorDiv), 0, in_floats},
        {"FLOOR_MOD", of_reals(Opcode::FloorMod), 0, in_floats},
        {"POW", of_reals(Opcode::Pow), 0, in_floats},
        {"BITWISE_XOR", directly(Opcode::BitwiseXor)},
        {"RIGHT_SHIFT", right_shift},
        {"CAST", convert_type},
        {"BITCAST", bitcast_type},
        {"QUANTIZE", quantize_tensor},
        {"DEQUANTIZE", dequantize_tensor},
        {"FAKE_QUANT", fake_quantize, 58},
        // A sparse constant is made dense when it is loaded, whatever reads it.
        {"DENSIFY", [](const Call& call) { return call.input(0); }},
    };
}

}  // namespace Mln::Circle
