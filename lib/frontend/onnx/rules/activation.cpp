// Activation functions, and Dropout.
#include "frontend/onnx/rules/elementwise.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// As `formula`, for a function that has attributes or other inputs.
Importer formula_of_call(Tensor (*function)(const Call&, const Tensor&)) {
    return [function](const Call& call) { return formula([&](const Tensor& x) { return function(call, x); })(call); };
}

Outputs leaky_relu(const Call& call) {
    return emit(Opcode::LeakyRelu, {call.input(0)}, {{"alpha", call.real_attribute("alpha", 0.01F)}});
}

/// Before opset 7, a vector held a slope for each channel.
Outputs parametric_relu(const Call& call) {
    const Tensor x = call.input(0), slope = call.input(1);
    const bool by_channel = call.opset() < 7 && slope.rank() == 1 && x.rank() > 1;
    return emit(Opcode::PRelu, {x, by_channel ? along_axis(slope, 1, x.rank()) : slope});
}

Outputs thresholded_relu(const Call& call) {
    const Tensor x = call.input(0);
    return select(less(call.real_attribute("alpha", 1), x), x, 0.0);
}

Outputs elu(const Call& call) {
    return emit(Opcode::Elu, {call.input(0)}, {{"alpha", call.real_attribute("alpha", 1)}});
}

Tensor selu(const Call& call, const Tensor& x) {
    const double alpha = call.real_attribute("alpha", 1.6732632F), gamma = call.real_attribute("gamma", 1.050701F);
    return emit(Opcode::Elu, {x}, {{"alpha", alpha}}) * gamma;
}

Tensor celu(const Call& call, const Tensor& x) {
    const double alpha = call.real_attribute("alpha", 1);
    if (alpha == 0) fail("its alpha is 0");
    const Tensor curve = expm1(x / alpha) * alpha;
    return select(less(x, 0.0), curve, x);
}

Outputs shrink(const Call& call) {
    const double bias = call.real_attribute("bias", 0), limit = call.real_attribute("lambd", 0.5);
    return precisely(call.input(0), [&](const Tensor& x) {
        const Tensor lowered = x - bias, upper = select(less(limit, x), lowered, 0.0), raised = x + bias;
        return select(less(x, -limit), raised, upper);
    });
}

Tensor hard_sigmoid(const Call& call, const Tensor& x) {
    return clamp(x * call.real_attribute("alpha", 0.2F) + call.real_attribute("beta", 0.5), 0.0, 1.0);
}

Tensor softsign(const Tensor& x) {
    return x / (emit(Opcode::Abs, {x}) + 1.0);
}

/// log(1 + exp(x)), with an exponential that cannot overflow.
Tensor softplus(const Tensor& x) {
    const Tensor bend = log1p(emit(Opcode::Exp, {-emit(Opcode::Abs, {x})}));
    return emit(Opcode::Relu, {x}) + bend;
}

/// With e = exp(x) and n = e (e + 2), tanh(softplus(x)) is n / (n + 2). From 20 on that rounds to 1.
Tensor mish(const Tensor& x) {
    const Tensor e = emit(Opcode::Exp, {minimum(x, 20.0)}), n = e * (e + 2.0);
    return x * (n / (n + 2.0));
}

Tensor swish(const Call& call, const Tensor& x) {
    const double alpha = call.real_attribute("alpha", 1);
    return x * emit(Opcode::Logistic, {alpha == 1 ? x : x * alpha});
}

Tensor gelu(const Call& call, const Tensor& x) {
    const std::string form = call.text_attribute("approximate", "none");
    if (form != "none" && form != "tanh") fail("its approximate is {}, not \"none\" or \"tanh\"", quote(form));
    return emit(Opcode::Gelu, {x}, {{"approximate", int64_t{form == "tanh"}}});
}

/// The second input, which the activation of the first scales.
Tensor gated(const Call& call, const Tensor& gate) {
    const Tensor value = call.input(1);
    if (value.dtype() != call.input(0).dtype() || value.rank() != gate.rank())
        fail("its two inputs must have one type and shape");
    for (int64_t axis = 0; axis < gate.rank(); ++axis)
        call.builder().require_equal(gate.extent(axis), value.extent(axis), "extents of its two inputs");
    return gate * cast(value, gate.dtype());
}

Tensor swish_gated(const Call& call, const Tensor& x) {
    return gated(call, swish(call, x));
}

Tensor gelu_gated(const Call& call, const Tensor& x) {
    return gated(call, gelu(call, x));
}

bool is_known_zero(const std::optional<Tensor>& scalar) {
    return scalar && scalar->builder().known_integers(*scalar) == Shape{0};
}

Outputs dropout(const Call& call) {
    call.ignore({"ratio", "seed"});
    if (call.optional(2) && !is_known_zero(call.optional(2)) && !is_known_zero(call.optional(1)))
        unsupported("it may be in training mode, where its result is random");
    const Tensor x = call.input(0);
    if (!call.wants_output(1)) return x;
    return {x, filled(call.builder().literal(call.opset() < 10 ? x.dtype() : DType::Bool, {}, {1.0}), x.shape())};
}

}  // namespace

Rules activation_rules() {
    return {
        {"Relu", 1, unary(Opcode::Relu)},
        {"LeakyRelu", 1, leaky_relu},
        {"PRelu", 1, parametric_relu},
        {"ThresholdedRelu", 1, thresholded_relu},
        {"Elu", 1, elu},
        {"Selu", 6, formula_of_call(selu)},
        {"Celu", 12, formula_of_call(celu)},
        {"Shrink", 9, shrink},
        {"Sigmoid", 1, unary(Opcode::Logistic)},
        {"HardSigmoid", 1, formula_of_call(hard_sigmoid)},
        {"HardSwish", 14, unary(Opcode::HardSwish)},
        {"Softsign", 1, formula(softsign)},
        {"Softplus", 1, formula(softplus)},
        {"Mish", 18, formula(mish)},
        {"Swish", 24, formula_of_call(swish)},
        {"Gelu", 20, formula_of_call(gelu)},
        {"SwiGLU", 28, formula_of_call(swish_gated)},
        {"GeGLU", 29, formula_of_call(gelu_gated)},
        {"Dropout", 7, dropout, "No training mode."},
    };
}

}  // namespace Mln::Onnx
