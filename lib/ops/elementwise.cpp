// Arithmetic and casts.
#include "ops/elementwise.hpp"

#include <algorithm>

namespace Mln {
namespace {

Expr square(const Point& point) {
    const Expr x = point.named(0);
    return x * x;
}

Expr squared_difference(const Point& point) {
    const Expr difference = point.kernel.let("difference", point.x() - point.y());
    return difference * difference;
}

Expr sum_of_all(const Point& point) {
    Expr sum = point.x();
    for (const Expr& term : std::span(point.operands).subspan(1)) sum = point.kernel.let("sum", sum + term);
    return sum;
}

Expr rsqrt(const Point& point) {
    return point.number(1) / compute(Op::Sqrt, {point.x()});
}

Expr ceiling(const Point& point) {
    return -compute(Op::Floor, {-point.x()});
}

/// Zeros and NaN stay as they are.
Expr sign(const Point& point) {
    const Expr x = point.named(0), zero = point.number(0);
    return select(less(zero, x), point.number(1), select(less(x, zero), point.number(-1), x));
}

/// `corrected` where a quotient is negative and not whole, so that truncating it went up, and elsewhere `truncated`.
/// The signs are tested first and alone: for extents they are known, which settles the choice when the model is built.
Expr floored(const Expr& x, const Expr& y, const Expr& remainder, const Expr& truncated, const Expr& corrected) {
    const Expr zero = constant(x.dtype, 0.0);
    return select(equal(less(x, zero), less(y, zero)), truncated, select(equal(remainder, zero), truncated, corrected));
}

Expr floor_quotient(const Point& point) {
    const Expr x = point.named(0), y = point.named(1);
    // In f64 as in TFLite, since a quotient that is just below a whole number may round up to it in f32.
    if (is_float(x.dtype))
        return cast(x.dtype, compute(Op::Floor, {cast(DType::Float64, x) / cast(DType::Float64, y)}));
    const Expr quotient = point.kernel.let("quotient", x / y);
    return floored(x, y, compute(Op::Rem, {x, y}), quotient, quotient - point.number(1));
}

Expr floor_remainder(const Point& point) {
    const Expr x = point.named(0), y = point.named(1);
    const Expr remainder = point.kernel.let("remainder", compute(Op::Rem, {x, y}));
    return floored(x, y, remainder, remainder, remainder + y);
}

/// The value of a constant, also of one that was widened.
std::optional<double> literal_of(const Expr& expr) {
    if (expr.op == Op::Cast && expr.dtype == DType::Float32 && bits_of(expr.operands[0].dtype) <= 16)
        return literal_of(expr.operands[0]);
    if (expr.op != Op::Constant) return std::nullopt;
    return std::visit([](auto number) { return static_cast<double>(number); }, expr.constant);
}

/// The exponents that normalisations and activations are written with cost a multiplication or two.
Expr real_power(const Point& point) {
    const std::optional<double> exponent = literal_of(point.y());
    if (exponent == 1) return point.x();
    const Expr x = point.named(0), infinity = highest(x.dtype);
    if (exponent == 2) return x * x;
    if (exponent == 3) return x * x * x;
    if (exponent == -1) return point.number(1) / x;
    if (exponent == 0.5) return select(equal(x, -infinity), infinity, compute(Op::Abs, {compute(Op::Sqrt, {x})}));
    return compute(Op::Pow, {x, point.y()});
}

/// By repeated squaring, which wraps as multiplication does. A negative power truncates, mostly to 0.
Expr integer_power(const Point& point) {
    const Expr base = point.named(0), exponent = point.named(1), zero = point.number(0), one = point.number(1);
    const uint64_t possible_bits = exponent.op == Op::Constant ? std::get<int64_t>(exponent.constant) : -1;
    Expr power = one, factor = base;
    for (int bit = 0; bit < bits_of(base.dtype) && possible_bits >> bit != 0; ++bit) {
        const Expr higher = compute(Op::ShiftRight, {exponent, point.number(bit)});
        // Squaring stops with the exponent's bits, or a power of a dimension would grow to the degree 2^63.
        if (bit > 0) factor = point.kernel.let("factor", factor * select(equal(higher, zero), one, factor));
        const Expr digit = compute(Op::And, {higher, one});
        power = point.kernel.let("power", power * select(equal(digit, zero), one, factor));
    }
    return select(less(exponent, zero), select(equal(compute(Op::Abs, {base}), one), power, zero), power);
}

Expr power(const Point& point) {
    return is_float(point.x().dtype) ? real_power(point) : integer_power(point);
}

/// A constant that overflows its storage would turn into NaN far from the cause, so its recipe fails instead.
Expr converted(const Point& point) {
    const DType dtype = point.node.results[0].dtype;
    if (point.node.integer("keeps_bits") != 0) return bitcast(dtype, point.x());
    if (point.node.integer("all_zero") != 0) {
        const Expr zero = constant(point.x().dtype, 0.0);
        point.kernel.checked_index("is_not_zero", negation(equal(point.x(), zero)), 1);
        return cast(dtype, zero);
    }
    if (point.node.integer("storage") == 0 || !point.node.is_constant()) return cast(dtype, point.x());
    const auto is_finite = [](const Expr& value) { return less(compute(Op::Abs, {value}), highest(value.dtype)); };
    const Expr x = point.named(0), stored = point.kernel.let("stored", cast(dtype, x));
    point.kernel.checked_index("overflows", both(is_finite(x), negation(is_finite(cast(x.dtype, stored)))), 1);
    return stored;
}

DType cast_dtype(const Inference& inference) {
    const DType from = inference.operands[0].dtype, to = dtype_attribute(inference.node);
    if (inference.node.integer("storage") != 0 &&
        !(is_float(from) && is_float(to) && bits_of(from) + bits_of(to) == 48))
        fail("a storage cast is between f32 and a 16-bit float, not from {} to {}", name_of(from), name_of(to));
    if (inference.node.integer("keeps_bits") != 0 && (from != DType::Float32 || to != DType::Int32))
        fail("a cast that keeps the bits is from f32 to i32, not from {} to {}", name_of(from), name_of(to));
    return to;
}

/// With `storage`, it is between a value and the 16 bits that it is kept in. Widening those is part of loading them.
/// With `keeps_bits` it is a BITCAST that passes know to be elementwise. With `all_zero` it fails unless its
/// operand is 0.
Operator cast_operator() {
    Operator definition = elementwise(
        Opcode::Cast, {{"input"}}, cast_dtype, converted,
        {{"dtype", "", required}, {"storage", int64_t{0}}, {"keeps_bits", int64_t{0}}, {"all_zero", int64_t{0}}});
    definition.lower = [plain = definition.lower](Lowering& lowering) {
        std::vector<LazyTensor> results = plain(lowering);
        results[0].is_view =
            lowering.node.integer("storage") != 0 && results[0].dtype == DType::Float32 && lowering.operands[0].is_view;
        return results;
    };
    return definition;
}

}  // namespace

Operator elementwise(Opcode opcode, std::vector<OperandSpec> operands, TypeRule dtype, const Formula& formula,
                     std::vector<AttributeSpec> attributes) {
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

DType common_number_dtype(const Inference& inference) {
    if (common_dtype(inference) == DType::Bool) fail("it needs numbers, not bool");
    return common_dtype(inference);
}

Family elementwise_operators() {
    const std::vector<OperandSpec> one{{"input"}}, two{{"left"}, {"right"}};
    const TypeRule numbers = common_number_dtype, floats = common_float_dtype;
    return {
        elementwise(Opcode::Add, two, numbers, primitive(Op::Add)),
        elementwise(Opcode::AddN, {{"input"}, {"term", OperandSpec::Count::Any}}, numbers, sum_of_all),
        elementwise(Opcode::Sub, two, numbers, primitive(Op::Sub)),
        elementwise(Opcode::Mul, two, numbers, primitive(Op::Mul)),
        elementwise(Opcode::Div, two, numbers, primitive(Op::Div)),
        elementwise(Opcode::Remainder, two, numbers, primitive(Op::Rem)),
        elementwise(Opcode::FloorDiv, two, numbers, floor_quotient),
        elementwise(Opcode::FloorMod, two, numbers, floor_remainder),
        elementwise(Opcode::Pow, two, numbers, power),
        elementwise(Opcode::Minimum, two, numbers, primitive(Op::Min)),
        elementwise(Opcode::Maximum, two, numbers, primitive(Op::Max)),
        elementwise(Opcode::SquaredDifference, two, numbers, squared_difference),
        elementwise(Opcode::Square, one, numbers, square),
        elementwise(Opcode::Neg, one, numbers, primitive(Op::Neg)),
        elementwise(Opcode::Abs, one, numbers, primitive(Op::Abs)),
        elementwise(Opcode::Sign, one, numbers, sign),
        elementwise(Opcode::Floor, one, floats, primitive(Op::Floor)),
        elementwise(Opcode::Ceil, one, floats, ceiling),
        elementwise(Opcode::Round, one, floats, primitive(Op::Round)),
        elementwise(Opcode::Sqrt, one, floats, primitive(Op::Sqrt)),
        elementwise(Opcode::Rsqrt, one, floats, rsqrt),
        elementwise(Opcode::Exp, one, floats, primitive(Op::Exp)),
        elementwise(Opcode::Log, one, floats, primitive(Op::Log)),
        elementwise(Opcode::Erf, one, floats, primitive(Op::Erf)),
        elementwise(Opcode::Sin, one, floats, primitive(Op::Sin)),
        elementwise(Opcode::Cos, one, floats, primitive(Op::Cos)),
        elementwise(Opcode::Atan2, two, floats, primitive(Op::Atan2)),
        elementwise(Opcode::ZerosLike, one, common_dtype, [](const Point& point) { return point.number(0); }),
        cast_operator(),
    };
}

}  // namespace Mln
