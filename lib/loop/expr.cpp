#include "loop/expr.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace Mln {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Rounds to nearest even in a binary format with that many significand bits and that largest exponent.
double round_to(double value, int precision, int max_exponent) {
    if (!std::isfinite(value) || value == 0) return value;
    const int unit = std::max(std::ilogb(value), 1 - max_exponent) - precision + 1;
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
    return std::abs(rounded) >= std::ldexp(1.0, max_exponent + 1) ? std::copysign(infinity, value) : rounded;
}

int64_t wrap(int64_t value, DType dtype) {
    const int unused = 64 - bits_of(dtype);
    const uint64_t high = static_cast<uint64_t>(value) << unused;
    return is_signed(dtype) ? static_cast<int64_t>(high) >> unused : static_cast<int64_t>(high >> unused);
}

int64_t saturate(double value, DType dtype) {
    const int magnitude_bits = bits_of(dtype) - is_signed(dtype);
    const double limit = std::ldexp(1.0, magnitude_bits);
    const auto top = static_cast<int64_t>(~uint64_t{0} >> (64 - magnitude_bits));
    if (std::isnan(value)) return 0;
    if (value >= limit) return top;
    if (!is_signed(dtype)) return value <= 0 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(value));
    return value <= -limit ? -top - 1 : static_cast<int64_t>(value);
}

bool same_constant(const Expr& a, const Expr& b) {
    const auto has_sign = [](auto number) { return std::signbit(number); };
    return a.op == Op::Constant && b.op == Op::Constant && a.constant == b.constant &&
           std::visit(has_sign, a.constant) == std::visit(has_sign, b.constant);
}

}  // namespace

Scalar convert(Scalar value, DType dtype) {
    const double real = std::visit([](auto number) { return static_cast<double>(number); }, value);
    switch (dtype) {
        case DType::Float64: return real;
        // Straight from an integer, which would be rounded twice on the way through a double.
        case DType::Float32: return std::visit([](auto number) { return double{static_cast<float>(number)}; }, value);
        case DType::Float16: return round_to(real, 11, 15);
        case DType::BFloat16: return round_to(real, 8, 127);
        case DType::Bool: return int64_t{real != 0};
        default:
            return std::holds_alternative<double>(value) ? saturate(real, dtype)
                                                         : wrap(std::get<int64_t>(value), dtype);
    }
}

Expr constant(DType dtype, Scalar value) {
    return {.op = Op::Constant, .dtype = dtype, .constant = convert(value, dtype)};
}

Expr lowest(DType dtype) {
    return constant(dtype, dtype == DType::Bool ? 0.0 : -infinity);
}

Expr highest(DType dtype) {
    return constant(dtype, infinity);
}

Expr variable(DType dtype, std::string name) {
    return {.op = Op::Variable, .dtype = dtype, .variable = std::move(name)};
}

Expr index_value(Index index) {
    return {.op = Op::Index, .dtype = DType::Int64, .indices = {std::move(index)}};
}

Expr load(DType dtype, Access access) {
    return {.op = Op::Load, .dtype = dtype, .access = std::move(access)};
}

Expr guard(Shape conditions, Expr value, Expr otherwise) {
    if (conditions.empty()) return value;
    const DType dtype = value.dtype;
    return {.op = Op::Guard,
            .dtype = dtype,
            .operands = {std::move(value), std::move(otherwise)},
            .indices = std::move(conditions)};
}

Expr cast(DType dtype, Expr value) {
    if (value.dtype == dtype) return value;
    return {.op = Op::Cast, .dtype = dtype, .operands = {std::move(value)}};
}

Expr bitcast(DType dtype, Expr value) {
    if (value.dtype == dtype) return value;
    return {.op = Op::Bitcast, .dtype = dtype, .operands = {std::move(value)}};
}

Expr compute(Op op, std::vector<Expr> operands) {
    const DType dtype = op == Op::Less || op == Op::Equal ? DType::Bool : operands.back().dtype;
    return {.op = op, .dtype = dtype, .operands = std::move(operands)};
}

Expr operator+(Expr a, Expr b) {
    return compute(Op::Add, {std::move(a), std::move(b)});
}

Expr operator-(Expr a, Expr b) {
    return compute(Op::Sub, {std::move(a), std::move(b)});
}

Expr operator*(Expr a, Expr b) {
    return compute(Op::Mul, {std::move(a), std::move(b)});
}

Expr operator/(Expr a, Expr b) {
    return compute(Op::Div, {std::move(a), std::move(b)});
}

Expr operator-(Expr a) {
    return compute(Op::Neg, {std::move(a)});
}

Expr minimum(Expr a, Expr b) {
    return compute(Op::Min, {std::move(a), std::move(b)});
}

Expr maximum(Expr a, Expr b) {
    return compute(Op::Max, {std::move(a), std::move(b)});
}

Expr less(Expr a, Expr b) {
    return compute(Op::Less, {std::move(a), std::move(b)});
}

Expr equal(Expr a, Expr b) {
    return compute(Op::Equal, {std::move(a), std::move(b)});
}

Expr both(Expr a, Expr b) {
    return compute(Op::And, {std::move(a), std::move(b)});
}

Expr either(Expr a, Expr b) {
    return compute(Op::Or, {std::move(a), std::move(b)});
}

Expr negation(Expr a) {
    return compute(Op::Xor, {std::move(a), constant(DType::Bool, 1.0)});
}

Expr select(Expr condition, Expr a, Expr b) {
    return compute(Op::Select, {std::move(condition), std::move(a), std::move(b)});
}

Combiner simple_combiner(Op op, DType dtype) {
    Expr identity = op == Op::Min   ? highest(dtype)
                    : op == Op::Max ? lowest(dtype)
                                    : constant(dtype, op == Op::Mul ? 1.0 : 0.0);
    return {{std::move(identity)}, {compute(op, {variable(dtype, "a0"), variable(dtype, "b0")})}};
}

std::optional<Op> simple_op(const Combiner& combiner) {
    if (combiner.results.size() != 1 || combiner.identities.size() != 1) return std::nullopt;
    const Expr& result = combiner.results.front();
    if (result.op != Op::Add && result.op != Op::Mul && result.op != Op::Min && result.op != Op::Max)
        return std::nullopt;
    const bool simple = result.operands[0].variable == "a0" && result.operands[1].variable == "b0" &&
                        same_constant(combiner.identities[0], simple_combiner(result.op, result.dtype).identities[0]);
    return simple ? std::optional(result.op) : std::nullopt;
}

}  // namespace Mln
