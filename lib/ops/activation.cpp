// Activation functions.
#include <numbers>

#include "ops/elementwise.hpp"

namespace Mln {
namespace {

Expr relu(const Point& point) {
    return maximum(point.x(), point.number(0));
}

Formula clamped(double least, double most) {
    return [=](const Point& point) { return minimum(maximum(point.x(), point.number(least)), point.number(most)); };
}

Expr leaking(const Point& point, const Expr& slope) {
    const Expr x = point.named(0);
    return select(less(x, point.number(0)), x * slope, x);
}

Expr leaky_relu(const Point& point) {
    return leaking(point, point.number(point.node.real("alpha")));
}

Expr prelu(const Point& point) {
    return leaking(point, point.y());
}

/// exp(x) - 1 is 2 t / (1 - t) with t = tanh(x / 2), which does not cancel near 0.
Expr elu(const Point& point) {
    const Expr x = point.named(0);
    const Expr t = point.kernel.let("t", compute(Op::Tanh, {x * point.number(0.5)}));
    return select(less(x, point.number(0)), point.number(2 * point.node.real("alpha")) * t / (point.number(1) - t), x);
}

Expr hard_swish(const Point& point) {
    const Expr x = point.named(0);
    const Expr ramp = x * point.number(1.0 / 6) + point.number(0.5);
    return x * minimum(maximum(ramp, point.number(0)), point.number(1));
}

Expr logistic(const Point& point) {
    return point.number(1) / (point.number(1) + compute(Op::Exp, {-point.x()}));
}

Expr gelu(const Point& point) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    const Expr x = point.named(0);
    const Expr curve =
        point.node.integer("approximate") != 0
            ? compute(Op::Tanh, {point.number(sqrt2 * inv_sqrtpi) * (x + point.number(0.044715) * x * x * x)})
            : compute(Op::Erf, {x * point.number(1 / sqrt2)});
    return point.number(0.5) * x * (point.number(1) + curve);
}

}  // namespace

Family activation_operators() {
    const std::vector<OperandSpec> one{{"input"}};
    const TypeRule numbers = common_number_dtype, floats = common_float_dtype;
    return {
        elementwise(Opcode::Relu, one, numbers, relu),
        elementwise(Opcode::Relu6, one, numbers, clamped(0, 6)),
        elementwise(Opcode::Relu0To1, one, numbers, clamped(0, 1)),
        elementwise(Opcode::ReluN1To1, one, numbers, clamped(-1, 1)),
        elementwise(Opcode::LeakyRelu, one, floats, leaky_relu, {{"alpha", 0.0, required}}),
        elementwise(Opcode::PRelu, {{"input"}, {"alpha"}}, numbers, prelu),
        elementwise(Opcode::Elu, one, floats, elu, {{"alpha", 1.0}}),
        elementwise(Opcode::HardSwish, one, floats, hard_swish),
        elementwise(Opcode::Tanh, one, floats, primitive(Op::Tanh)),
        elementwise(Opcode::Logistic, one, floats, logistic),
        elementwise(Opcode::Gelu, one, floats, gelu, {{"approximate", int64_t{0}}}),
    };
}

}  // namespace Mln
