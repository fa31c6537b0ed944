// Arithmetic, casts, and the functions of analysis.
#include <numbers>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/elementwise.hpp"

namespace Mln::Onnx {
namespace {

/// From here on, x^2 + 1 is x^2 even in f64.
constexpr double large = 0x1p28;

Tensor magnitude(const Tensor& x) {
    return emit(Opcode::Abs, {x});
}

Tensor root(const Tensor& x) {
    return emit(Opcode::Sqrt, {x});
}

Importer variadic(Opcode opcode) {
    return [opcode](const Call& call) { return combined(opcode, call.inputs()); };
}

/// The sum of 16-bit floats may overflow where their mean does not.
Outputs mean(const Call& call) {
    const DType dtype = call.input(0).dtype();
    Tensors terms = call.inputs();
    for (Tensor& term : terms) term = widened(term);
    return cast(combined(Opcode::Add, terms) / static_cast<double>(terms.size()), dtype);
}

/// Opset 9 allowed integers.
Outputs error_function(const Call& call) {
    const UnaryFunction erf = [](const Tensor& x) { return emit(Opcode::Erf, {x}); };
    return is_float(call.input(0).dtype()) ? erf(call.input(0)) : precisely(call.input(0), erf);
}

Outputs modulo(const Call& call) {
    const Tensor x = call.input(0), y = call.input(1);
    if (call.flag("fmod")) return emit(Opcode::Remainder, {x, y});
    const Tensor rest = emit(Opcode::FloorMod, {x, y});
    if (!is_float(x.dtype())) return rest;
    return select(equal(rest, 0.0), select(less(y, 0.0), -0.0, number_like(y, 0)), rest);
}

/// The result is truncated, so a whole number that the power misses by rounding must be restored first.
Tensor integer_to_real_power(const Tensor& base, const Tensor& exponent) {
    const Tensor power = emit(Opcode::Pow, {cast(base, DType::Float64), cast(exponent, DType::Float64)});
    const Tensor whole = emit(Opcode::Round, {power});
    return cast(select(less(magnitude(power - whole), magnitude(power) * 0x1p-48), whole, power), base.dtype());
}

Outputs power(const Call& call) {
    const auto [base, exponent] = aligned_inputs(call);
    const DType dtype = base.dtype();
    if (dtype == exponent.dtype()) return emit(Opcode::Pow, {base, exponent});
    if (!is_float(dtype) && is_float(exponent.dtype()) && !call.builder().known_integers(exponent))
        return integer_to_real_power(base, exponent);
    const bool has_double = dtype == DType::Float64 || exponent.dtype() == DType::Float64;
    const DType common = !is_float(dtype) ? DType::Int64 : has_double ? DType::Float64 : DType::Float32;
    return cast(emit(Opcode::Pow, {cast(base, common), cast(exponent, common)}), dtype);
}

Outputs clip(const Call& call) {
    Tensor x = call.input(0);
    const auto limit = [&](Opcode opcode, const std::string& attribute, size_t position) {
        if (call.opset() < 11 && call.has(attribute)) x = emit(opcode, {x, call.real_attribute(attribute)});
        if (const std::optional<Tensor> bound = call.optional(position)) x = emit(opcode, {x, reshape(*bound, {})});
    };
    limit(Opcode::Maximum, "min", 1);
    limit(Opcode::Minimum, "max", 2);
    return x;
}

Tensor reciprocal(const Tensor& x) {
    return 1.0 / x;
}

Tensor tangent(const Tensor& x) {
    const Tensor sine = emit(Opcode::Sin, {x});
    return sine / emit(Opcode::Cos, {x});
}

/// sqrt(1 - x^2), in a form that does not cancel near 1.
Tensor other_leg(const Tensor& x) {
    const Tensor below = 1.0 - x;
    return root(below * (1.0 + x));
}

Tensor arc_sine(const Tensor& x) {
    return emit(Opcode::Atan2, {x, other_leg(x)});
}

Tensor arc_cosine(const Tensor& x) {
    return emit(Opcode::Atan2, {other_leg(x), x});
}

Tensor arc_tangent(const Tensor& x) {
    return emit(Opcode::Atan2, {x, 1.0});
}

/// By way of exp(|x| / 2), since exp(|x|) overflows a little before the result does.
Tensor hyperbolic_cosine(const Tensor& x) {
    const Tensor factor = emit(Opcode::Exp, {magnitude(x) * 0.5}), half = factor * 0.5 * factor;
    return half + 0.25 / half;
}

Tensor hyperbolic_sine(const Tensor& x) {
    const Tensor cosine = hyperbolic_cosine(x);
    return emit(Opcode::Tanh, {x}) * cosine;
}

/// log(1 + excess), or log(2 x) where x is so large that the two agree and the excess may have overflowed.
Tensor area(const Tensor& x, const Tensor& excess) {
    const Tensor is_large = less(large, x), logarithm = log1p(select(is_large, x - 1.0, excess));
    return select(is_large, logarithm + std::numbers::ln2, logarithm);
}

Tensor area_sine(const Tensor& x) {
    const Tensor a = magnitude(x), square = emit(Opcode::Square, {x});
    const Tensor positive = area(a, a + square / (root(square + 1.0) + 1.0));
    return emit(Opcode::Sign, {x}) * positive;
}

Tensor area_cosine(const Tensor& x) {
    const Tensor above = x - 1.0, first = root(above);
    return area(x, above + first * root(x + 1.0));
}

Tensor area_tangent(const Tensor& x) {
    const Tensor a = magnitude(x), positive = log1p(a / (1.0 - a) * 2.0) * 0.5;
    return emit(Opcode::Sign, {x}) * positive;
}

/// The attributes that this ignores concern only 8-bit floats.
Tensor converted(const Call& call, DType dtype) {
    call.ignore({"saturate", "round_mode"});
    return cast(call.input(0), dtype);
}

Outputs reinterpret(const Call& call) {
    const Tensor x = call.input(0);
    const DType dtype = dtype_of(call.int_attribute("to"));
    if (bits_of(dtype) != bits_of(x.dtype()))
        fail("{} and {} have different widths", name_of(x.dtype()), name_of(dtype));
    return emit(Opcode::Bitcast, {x}, {{"dtype", std::string(name_of(dtype))}});
}

}  // namespace

Rules arithmetic_rules() {
    const std::string exotic_types =
        "No strings or complex numbers. Only constants may be 8-bit floats or have fewer bits, and no result may.";
    return {
        {"Add", 1, binary(Opcode::Add)},
        {"Sub", 1, binary(Opcode::Sub)},
        {"Mul", 1, binary(Opcode::Mul)},
        {"Div", 1, binary(Opcode::Div)},
        {"Mod", 10, modulo},
        {"Pow", 1, power},
        {"Sum", 1, variadic(Opcode::Add)},
        {"Mean", 1, mean},
        {"Min", 1, variadic(Opcode::Minimum)},
        {"Max", 1, variadic(Opcode::Maximum)},
        {"Clip", 1, clip},
        {"Neg", 1, unary(Opcode::Neg)},
        {"Abs", 1, unary(Opcode::Abs)},
        {"Sign", 9, unary(Opcode::Sign)},
        {"Floor", 1, unary(Opcode::Floor)},
        {"Ceil", 1, unary(Opcode::Ceil)},
        {"Round", 11, unary(Opcode::Round)},
        {"Reciprocal", 1, formula(reciprocal)},
        {"Sqrt", 1, unary(Opcode::Sqrt)},
        {"Exp", 1, unary(Opcode::Exp)},
        {"Expm1", 29, formula(expm1)},
        {"Log", 1, unary(Opcode::Log)},
        {"Log1p", 29, formula(log1p)},
        {"Erf", 9, error_function},
        {"Sin", 7, unary(Opcode::Sin)},
        {"Cos", 7, unary(Opcode::Cos)},
        {"Tan", 7, formula(tangent)},
        {"Asin", 7, formula(arc_sine)},
        {"Acos", 7, formula(arc_cosine)},
        {"Atan", 7, formula(arc_tangent)},
        {"Sinh", 9, formula(hyperbolic_sine)},
        {"Cosh", 9, formula(hyperbolic_cosine)},
        {"Tanh", 1, unary(Opcode::Tanh)},
        {"Asinh", 9, formula(area_sine)},
        {"Acosh", 9, formula(area_cosine)},
        {"Atanh", 9, formula(area_tangent)},
        {"Cast", 6, [](const Call& call) { return converted(call, dtype_of(call.int_attribute("to"))); }, exotic_types},
        {"CastLike", 15, [](const Call& call) { return converted(call, call.input(1).dtype()); }, exotic_types},
        {"BitCast", 26, reinterpret, exotic_types},
    };
}

}  // namespace Mln::Onnx
