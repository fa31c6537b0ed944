// The operations that work element by element, and constants.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor binary(Operations& operations, std::string_view kind, Opcode opcode, const Operand& left, const Operand& right) {
    const Tensors tensors = with_optional(with_optional({}, left.tensor), right.tensor);
    const DType dtype = tensors.empty() ? DType::Float32 : tensors.front().dtype();
    return Emitter::run(operations, kind, tensors, [&](Emitter& emit) {
        const auto tensor = [&](const Operand& each) {
            return each.tensor ? *each.tensor : emit.scalar(each.number, dtype);
        };
        return emit.main(opcode, {tensor(left), tensor(right)});
    });
}

Tensor constant(Operations& operations, const Shape& shape, Attributes attributes) {
    return Emitter::run(operations, "constant", {}, [&](Emitter& emit) {
        attributes["shape"] = emit.indices(shape);
        return emit.main(Opcode::Const, {}, attributes);
    });
}

}  // namespace

Tensor Add::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "add", Opcode::Add, left, right);
}

Tensor Subtract::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "subtract", Opcode::Sub, left, right);
}

Tensor Multiply::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "multiply", Opcode::Mul, left, right);
}

Tensor Divide::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "divide", Opcode::Div, left, right);
}

Tensor Maximum::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "maximum", Opcode::Maximum, left, right);
}

Tensor Minimum::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "minimum", Opcode::Minimum, left, right);
}

Tensor Less::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "less", Opcode::Less, left, right);
}

Tensor Abs::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "abs", {x}, Opcode::Abs);
}

Tensor Negate::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "negate", {x}, Opcode::Neg);
}

Tensor Exp::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "exp", {x}, Opcode::Exp);
}

Tensor Sqrt::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "sqrt", {x}, Opcode::Sqrt);
}

Tensor Rsqrt::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "rsqrt", {x}, Opcode::Rsqrt);
}

Tensor Tanh::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "tanh", {x}, Opcode::Tanh);
}

Tensor Sigmoid::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "sigmoid", {x}, Opcode::Logistic);
}

Tensor ReLU::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "relu", {x}, Opcode::Relu);
}

Tensor ReLU6::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "relu6", {x}, Opcode::Relu6);
}

Tensor SiLU::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "silu", {x},
                        [&](Emitter& emit) { return emit.main(Opcode::Mul, {x, emit.helper(Opcode::Logistic, {x})}); });
}

Tensor GELU::build(Operations& operations, const Tensor& x, const Options& options) {
    return Emitter::run(operations, "gelu", {x}, Opcode::Gelu, {{"approximate", int64_t{options.approximate}}});
}

Tensor Cast::build(Operations& operations, const Tensor& input, DType dtype) {
    return Emitter::run(operations, "cast", {input}, Opcode::Cast, {{"dtype", std::string(name_of(dtype))}});
}

Tensor Constant::build(Operations& operations, double value) {
    return constant(operations, {}, {{"dtype", "f32"}, {"reals", std::vector{value}}});
}

Tensor Constant::build(Operations& operations, const std::vector<float>& values, const Shape& shape) {
    return constant(operations, shape,
                    {{"dtype", "f32"}, {"reals", std::vector<double>(values.begin(), values.end())}});
}

Tensor Constant::build(Operations& operations, const std::vector<int64_t>& values, const Shape& shape) {
    return constant(operations, shape, {{"dtype", "i64"}, {"integers", Mln::Shape(values.begin(), values.end())}});
}

}  // namespace Mln::Sdk::Functional
