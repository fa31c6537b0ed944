// The activation functions that have settings, or are several nodes.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {

Tensor LeakyReLU::build(Operations& operations, const Tensor& x, double negative_slope) {
    return Emitter::run(operations, "leaky_relu", {x}, Opcode::LeakyRelu, {{"alpha", negative_slope}});
}

Tensor PReLU::build(Operations& operations, const Tensor& x, const Tensor& weight) {
    return Emitter::run(operations, "prelu", {x, weight}, [&](Emitter& emit) {
        return emit.main(Opcode::PRelu,
                         {x, weight.shape() == Shape{1} ? emit.reshape(weight, {}) : emit.per_channel(weight, x)});
    });
}

Tensor ELU::build(Operations& operations, const Tensor& x, double alpha) {
    return Emitter::run(operations, "elu", {x}, Opcode::Elu, {{"alpha", alpha}});
}

Tensor HardSwish::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "hard_swish", {x}, Opcode::HardSwish);
}

Tensor HardSigmoid::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "hard_sigmoid", {x}, [&](Emitter& emit) {
        const Tensor scaled = emit.helper(Opcode::Mul, {x, emit.scalar(1.0 / 6, x.dtype())});
        return emit.main(Opcode::Relu0To1, {emit.helper(Opcode::Add, {scaled, emit.scalar(0.5, x.dtype())})});
    });
}

// As max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
Tensor Softplus::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "softplus", {x}, [&](Emitter& emit) {
        const Tensor small = emit.helper(Opcode::Exp, {emit.helper(Opcode::Neg, {emit.helper(Opcode::Abs, {x})})});
        const Tensor rest = emit.helper(Opcode::Log, {emit.helper(Opcode::Add, {small, emit.scalar(1, x.dtype())})});
        return emit.main(Opcode::Add, {emit.helper(Opcode::Relu, {x}), rest});
    });
}

Tensor Clamp::build(Operations& operations, const Tensor& x, const Operand& least, const Operand& most) {
    return Emitter::run(operations, "clamp", with_optional(with_optional({x}, least.tensor), most.tensor),
                        [&](Emitter& emit) {
                            const Tensor raised = emit.helper(Opcode::Maximum, {x, emit.tensor(least, x.dtype())});
                            return emit.main(Opcode::Minimum, {raised, emit.tensor(most, x.dtype())});
                        });
}

}  // namespace Mln::Sdk::Functional
