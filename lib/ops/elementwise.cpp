// Arithmetic, comparisons, activations and casts: a formula over the operands' elements.
#include <algorithm>
#include <numbers>

#include "ops/families.hpp"

namespace Mln {
namespace {

/// The operands' elements at one position.
struct Point {
    const Node& node;
    KernelBuilder& kernel;
    std::vector<Expr> operands;

    const Expr& x() const { return operands.front(); }
    Expr number(double value) const { return constant(x().dtype, value); }
};

using Formula = std::function<Expr(const Point&)>;
using TypeRule = DType (*)(const Inference&);

Operator elementwise(Opcode opcode, std::vector<OperandSpec> operands, TypeRule dtype, const Formula& formula,
                     std::vector<AttributeSpec> attributes = {}) {
    const auto infer = [dtype](Inference& inference) {
        Shape shape;
        for (const TensorType& operand : inference.operands) shape = broadcast(inference, shape, operand.shape);
        return Types{{dtype(inference), shape}};
    };
    const auto lower = [formula](Lowering& lowering) {
        const auto element = [formula, &node = lowering.node, tensors = lowering.operands](KernelBuilder& kernel,
                                                                                           const Shape& at) {
            Point point{node, kernel};
            for (const LazyTensor& tensor : tensors) point.operands.push_back(tensor.broadcast(kernel, at));
            return formula(point);
        };
        const auto named =
            std::ranges::max_element(lowering.operands, {}, [](const LazyTensor& each) { return each.axes.size(); });
        return lowering.result(element, named->axes);
    };
    return {opcode, Category::Elementwise, std::move(operands), std::move(attributes), infer, lower};
}

Formula primitive(Op op) {
    return [op](const Point& point) { return compute(op, point.operands); };
}

DType numeric(const Inference& inference) {
    if (common_dtype(inference) == DType::Bool) fail("it needs numbers, not bool");
    return common_dtype(inference);
}

DType comparison(const Inference& inference) {
    numeric(inference);
    return DType::Bool;
}

Expr relu(const Point& point) {
    return compute(Op::Max, {point.x(), point.number(0)});
}

Expr relu6(const Point& point) {
    return compute(Op::Min, {relu(point), point.number(6)});
}

Expr rsqrt(const Point& point) {
    return point.number(1) / compute(Op::Sqrt, {point.x()});
}

Expr logistic(const Point& point) {
    return point.number(1) / (point.number(1) + compute(Op::Exp, {compute(Op::Neg, {point.x()})}));
}

Expr gelu(const Point& point) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    const Expr x = point.kernel.let("x", point.x());
    const Expr curve =
        point.node.integer("approximate") != 0
            ? compute(Op::Tanh, {point.number(sqrt2 * inv_sqrtpi) * (x + point.number(0.044715) * x * x * x)})
            : compute(Op::Erf, {x * point.number(1 / sqrt2)});
    return point.number(0.5) * x * (point.number(1) + curve);
}

}  // namespace

Family elementwise_operators() {
    const std::vector<OperandSpec> one{{"input"}}, two{{"left"}, {"right"}};
    const TypeRule floats = common_float_dtype;
    return {
        elementwise(Opcode::Add, two, numeric, primitive(Op::Add)),
        elementwise(Opcode::Sub, two, numeric, primitive(Op::Sub)),
        elementwise(Opcode::Mul, two, numeric, primitive(Op::Mul)),
        elementwise(Opcode::Div, two, numeric, primitive(Op::Div)),
        elementwise(Opcode::Minimum, two, numeric, primitive(Op::Min)),
        elementwise(Opcode::Maximum, two, numeric, primitive(Op::Max)),
        elementwise(Opcode::Less, two, comparison, primitive(Op::Less)),
        elementwise(Opcode::Neg, one, numeric, primitive(Op::Neg)),
        elementwise(Opcode::Abs, one, numeric, primitive(Op::Abs)),
        elementwise(Opcode::Relu, one, numeric, relu),
        elementwise(Opcode::Relu6, one, numeric, relu6),
        elementwise(Opcode::Sqrt, one, floats, primitive(Op::Sqrt)),
        elementwise(Opcode::Exp, one, floats, primitive(Op::Exp)),
        elementwise(Opcode::Tanh, one, floats, primitive(Op::Tanh)),
        elementwise(Opcode::Rsqrt, one, floats, rsqrt),
        elementwise(Opcode::Logistic, one, floats, logistic),
        elementwise(Opcode::Gelu, one, floats, gelu, {{"approximate", int64_t{0}}}),
        elementwise(
            Opcode::Cast, one, [](const Inference& inference) { return dtype_attribute(inference.node); },
            [](const Point& point) { return cast(point.node.results[0].dtype, point.x()); }, {{"dtype", "", required}}),
    };
}

}  // namespace Mln
