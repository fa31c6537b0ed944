#include "frontend/onnx/rules/elementwise.hpp"

namespace Mln::Onnx {

Importer unary(Opcode opcode) {
    return [opcode](const Call& call) { return emit(opcode, {call.input(0)}); };
}

Importer binary(Opcode opcode) {
    return [opcode](const Call& call) {
        const auto [a, b] = aligned_inputs(call);
        return emit(opcode, {a, b});
    };
}

std::pair<Tensor, Tensor> aligned_inputs(const Call& call) {
    const Tensor a = call.input(0), b = call.input(1);
    if (call.opset() >= 7 || !call.flag("broadcast") || !call.has("axis")) return {a, b};
    const int64_t trailing = a.rank() - a.axis(call.int_attribute("axis")) - b.rank();
    if (trailing < 0) fail("{} does not fit into {} at its axis", text_of(b.shape()), text_of(a.shape()));
    Shape shape = b.shape();
    shape.resize(b.rank() + trailing, 1);
    return {a, reshape(b, shape)};
}

Tensor precisely(const Tensor& x, const UnaryFunction& function) {
    if (x.dtype() == DType::Bool) fail("it needs numbers, not bool");
    const DType wide = is_float(x.dtype()) && bits_of(x.dtype()) <= 32 ? DType::Float32 : DType::Float64;
    return cast(function(cast(x, wide)), x.dtype());
}

Importer formula(const UnaryFunction& function) {
    return [function](const Call& call) {
        const Tensor x = call.input(0);
        if (!is_float(x.dtype())) fail("it needs floats, not {}", name_of(x.dtype()));
        return precisely(x, function);
    };
}

Tensor merged_from(const Tensor& x, int64_t axis) {
    const auto first = x.shape().begin() + x.axis(axis);
    Shape shape(x.shape().begin(), first);
    shape.push_back(product(Shape(first, x.shape().end())));
    return reshape(x, shape);
}

// log(1 + x) / x changes slowly, so it can be taken at what the rounded sum has kept of x.
Tensor log1p(const Tensor& x) {
    const Tensor sum = x + 1.0, kept = sum - 1.0;
    const Tensor correction = select(equal(kept, x), 1.0, x / kept);
    return select(equal(kept, 0.0), x, emit(Opcode::Log, {sum}) * correction);
}

Tensor expm1(const Tensor& x) {
    const Tensor power = emit(Opcode::Exp, {x}), ratio = emit(Opcode::Tanh, {x * 0.5});
    return select(equal(ratio, 0.0), x, ratio * (power + 1.0));
}

}  // namespace Mln::Onnx
