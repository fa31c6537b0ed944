// Functions of one element.
#include <algorithm>
#include <cmath>
#include <numbers>
#include "frontend/circle/lookup.hpp"
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Tensor apply(const Call& call, Opcode opcode, const RealFunction& function, Attributes attributes = {}) {
    if (!call.is_quantized()) return emit(opcode, {call.input(0)}, std::move(attributes));
    return look_up(call.quantized(0), call.output_coding(), function, call.key("table"));
}

Importer tabulated(Opcode opcode, const RealFunction& function) {
    return [=](const Call& call) { return apply(call, opcode, function); };
}

/// For functions that jump or are too steep to be interpolated.
Importer in_full(Opcode opcode, const RealFunction& function) {
    return [=](const Call& call) {
        if (!call.is_quantized()) return emit(opcode, {call.input(0)});
        return look_up_each(call.quantized(0), call.output_coding(), function, call.key("table"));
    };
}

/// For what is linear in pieces, and so needs no table.
Tensor output_steps(const Call& call, const Tensor& input_steps, float slope = 1) {
    return rescale(input_steps, call.quantized(0).coding.scale * slope / call.output_coding().scale);
}

Importer clamped(Opcode opcode, double least, double most) {
    return [=](const Call& call) {
        if (!call.is_quantized()) return emit(opcode, {call.input(0)});
        return to_codes(output_steps(call, call.quantized(0).steps()), call.output_coding(), least, most);
    };
}

Importer mirrored(Opcode opcode) {
    return [=](const Call& call) {
        if (!call.is_quantized()) return emit(opcode, {call.input(0)});
        return to_codes(output_steps(call, emit(opcode, {call.quantized(0).steps()})), call.output_coding());
    };
}

Outputs leaky_relu(const Call& call) {
    const auto [alpha] = call.options<float>();
    if (!call.is_quantized()) return emit(Opcode::LeakyRelu, {call.input(0)}, {{"alpha", alpha}});
    const Tensor x = call.quantized(0).steps();
    return to_codes(select(less(x, 0.0), output_steps(call, x, alpha), output_steps(call, x)), call.output_coding());
}

Outputs prelu(const Call& call) {
    if (!call.is_quantized()) return emit(Opcode::PRelu, {call.input(0), cast(call.real(1), call.input(0).dtype())});
    const Tensor x = call.quantized(0).steps();
    const std::optional<QuantParam>& slopes = call.declared(1).quantparam;
    if (!slopes || (slopes->scales.size() > 1 && slopes->axis != call.input(1).rank() - 1))
        unsupported("its slopes need one scale, or one for each channel");
    std::vector<double> factors = slopes->scales;
    for (double& factor : factors)
        factor = call.quantized(0).coding.scale * static_cast<float>(factor) / call.output_coding().scale;
    const Tensor alpha = cast(centered(call.input(1), *slopes, call.key("slopes")), DType::Int32);
    return to_codes(select(less(x, 0.0), rescale(x * alpha, factors, call.key("slopes")), output_steps(call, x)),
                    call.output_coding());
}

Importer squashing(Opcode opcode, const RealFunction& function, Tensor (*steps)(const Quantized&, const std::string&)) {
    return [=](const Call& call) {
        if (call.input(0).dtype() != DType::Int16) return apply(call, opcode, function);
        const Coding result = call.output_coding();
        return to_codes(rescale(steps(call.quantized(0), call.key("table")), 0x1p-15 / result.scale), result);
    };
}

Outputs gelu(const Call& call) {
    const auto [approximate] = call.options<bool>();
    const auto exact = [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); };
    const auto by_tanh = [](double x) {
        return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    };
    return apply(call, Opcode::Gelu, approximate ? RealFunction(by_tanh) : exact,
                 {{"approximate", int64_t{approximate}}});
}

}  // namespace

Rules activation_rules() {
    return {
        {"RELU", clamped(Opcode::Relu, 0, HUGE_VAL)},
        {"RELU6", clamped(Opcode::Relu6, 0, 6)},
        {"RELU_0_TO_1", clamped(Opcode::Relu0To1, 0, 1)},
        {"RELU_N1_TO_1", clamped(Opcode::ReluN1To1, -1, 1)},
        {"ABS", mirrored(Opcode::Abs)},
        {"NEG", mirrored(Opcode::Neg)},
        {"LEAKY_RELU", leaky_relu, 75},
        {"PRELU", prelu},
        {"GELU", gelu, 116},
        {"LOGISTIC", squashing(
                         Opcode::Logistic, [](double x) { return 1 / (1 + std::exp(-x)); }, logistic_steps)},
        {"TANH", squashing(
                     Opcode::Tanh, [](double x) { return std::tanh(x); }, tanh_steps)},
        {"ELU", tabulated(Opcode::Elu, [](double x) { return x < 0 ? std::expm1(x) : x; })},
        {"HARD_SWISH", tabulated(Opcode::HardSwish, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; })},
        {"EXP", tabulated(Opcode::Exp, [](double x) { return std::exp(x); })},
        {"LOG", tabulated(Opcode::Log, [](double x) { return x > 0 ? std::log(x) : -HUGE_VAL; })},
        {"RSQRT", tabulated(Opcode::Rsqrt, [](double x) { return x > 0 ? 1 / std::sqrt(x) : HUGE_VAL; })},
        {"SQUARE", tabulated(Opcode::Square, [](double x) { return x * x; })},
        {"SIN", tabulated(Opcode::Sin, [](double x) { return std::sin(x); })},
        {"COS", tabulated(Opcode::Cos, [](double x) { return std::cos(x); })},
        {"SQRT", in_full(Opcode::Sqrt, [](double x) { return std::sqrt(x); })},
        {"FLOOR", in_full(Opcode::Floor, [](double x) { return std::floor(x); })},
        {"CEIL", in_full(Opcode::Ceil, [](double x) { return std::ceil(x); })},
        {"ROUND", in_full(Opcode::Round, [](double x) { return std::nearbyint(x); })},
        {"SIGN", in_full(Opcode::Sign, [](double x) { return (x > 0) - (x < 0); })},
    };
}

}  // namespace Mln::Circle
