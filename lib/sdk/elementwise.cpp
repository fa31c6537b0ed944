// The operations that work element by element, and constants.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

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

Tensor Pow::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "pow", Opcode::Pow, left, right);
}

Tensor FloorDivide::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "floor_divide", Opcode::FloorDiv, left, right);
}

Tensor Remainder::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "remainder", Opcode::FloorMod, left, right);
}

Tensor Fmod::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "fmod", Opcode::Remainder, left, right);
}

Tensor Atan2::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "atan2", Opcode::Atan2, left, right);
}

Tensor SquaredDifference::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "squared_difference", Opcode::SquaredDifference, left, right);
}

Tensor Sin::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "sin", {x}, Opcode::Sin);
}

Tensor Cos::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "cos", {x}, Opcode::Cos);
}

Tensor Log::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "log", {x}, Opcode::Log);
}

Tensor Erf::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "erf", {x}, Opcode::Erf);
}

Tensor Square::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "square", {x}, Opcode::Square);
}

Tensor Sign::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "sign", {x}, Opcode::Sign);
}

Tensor Floor::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "floor", {x}, Opcode::Floor);
}

Tensor Ceil::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "ceil", {x}, Opcode::Ceil);
}

Tensor Round::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "round", {x}, Opcode::Round);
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
    return Emitter::run(operations, "cast", {input}, Opcode::Cast, {{"dtype", dtype_name(dtype)}});
}

Tensor Constant::build(Operations& operations, double value) {
    return constant(operations, {}, {{"dtype", "f32"}, {"reals", std::vector{value}}});
}

Tensor Constant::build(Operations& operations, const std::vector<float>& values, const Shape& shape) {
    return constant(operations, shape,
                    {{"dtype", "f32"}, {"reals", std::vector<double>(values.begin(), values.end())}});
}

Tensor Constant::build(Operations& operations, const std::vector<double>& values, const Shape& shape) {
    return constant(operations, shape, {{"dtype", "f64"}, {"reals", values}});
}

Tensor Constant::build(Operations& operations, const std::vector<int64_t>& values, const Shape& shape) {
    return constant(operations, shape, {{"dtype", "i64"}, {"integers", Mln::Shape(values.begin(), values.end())}});
}

}  // namespace Mln::Sdk::Functional
