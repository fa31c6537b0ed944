#include "frontend/import/fraction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "loop/arithmetic.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Import {
namespace {

constexpr int64_t largest_denominator = 1 << 16;
/// Repeated squaring would otherwise never end.
constexpr size_t highest_degree = 16;

void require(bool holds) {
    if (!holds) fail("the value cannot be expressed in dimensions");
}

Fraction fraction_of(const Number& number) {
    if (const auto* fraction = std::get_if<Fraction>(&number)) return *fraction;
    if (const auto* integer = std::get_if<int64_t>(&std::get<Scalar>(number))) return {*integer};
    double real = std::get<double>(std::get<Scalar>(number));
    int64_t denominator = 1;
    for (; real != std::floor(real) && denominator < largest_denominator; denominator *= 2) real *= 2;
    require(real == std::floor(real) && std::abs(real) < 0x1p53);
    return {static_cast<int64_t>(real), denominator};
}

/// Whether every value of the index is one of the type, with no rounding or wrapping.
bool fits(const Index& index, DType dtype, const Ranges& ranges) {
    if (dtype == DType::Int64) return true;
    const int digits = dtype == DType::Float64    ? 53
                       : dtype == DType::Float32  ? 24
                       : dtype == DType::BFloat16 ? 8
                       : dtype == DType::Float16  ? 11
                                                  : std::min(bits_of(dtype) - is_signed(dtype), 62);
    const int64_t most = (int64_t{1} << digits) - 1;
    return ranges.proves_at_most(is_signed(dtype) ? -most : 0, index) && ranges.proves_at_most(index, most);
}

/// 1 or 0. Bounds are compared first, as exporters write "no limit" as the largest integer, and differences overflow.
Index is_less(const Index& a, const Index& b, const Ranges& ranges) {
    if (ranges.upper_bound(a).value() < ranges.lower_bound(b).value()) return 1;
    if (ranges.lower_bound(a).value() >= ranges.upper_bound(b).value()) return 0;
    return ranges.simplify(min(max(b - a, 0), 1));
}

Index extremum(Op op, const Index& a, const Index& b, const Ranges& ranges) {
    const std::optional<int64_t> first_is_less = is_less(a, b, ranges).constant();
    if (first_is_less) return (*first_is_less != 0) == (op == Op::Min) ? a : b;
    return op == Op::Min ? min(a, b) : max(a, b);
}

Fraction quotient(const Fraction& a, const Fraction& b, DType dtype, const Ranges& ranges) {
    if (ranges.proves_at_most(b.numerator, -1))
        return quotient({-a.numerator, a.denominator}, {-b.numerator, b.denominator}, dtype, ranges);
    require(ranges.proves_at_most(is_float(dtype) ? 1 : 0, b.numerator));
    const Index divisor = ranges.simplify(max(b.numerator, 1));
    const auto part = [&](const Index& dividend) { return ranges.simplify(max(dividend, 0)) / divisor; };
    if (!is_float(dtype)) return {(part(a.numerator) - part(-a.numerator)) * min(b.numerator, 1)};
    if (divisor.constant()) return {a.numerator * b.denominator, *(divisor * a.denominator).constant()};
    require(ranges.simplify(a.numerator % divisor) == 0);
    return {a.numerator / divisor * b.denominator, a.denominator};
}

Fraction binary(Op op, DType dtype, const Fraction& a, const Fraction& b, const Ranges& ranges) {
    const int64_t common = std::max(a.denominator, b.denominator);
    const Index x = a.numerator * (common / a.denominator), y = b.numerator * (common / b.denominator);
    const bool logical = dtype == DType::Bool;
    require(logical || (op != Op::And && op != Op::Or && op != Op::Xor));
    switch (op) {
        case Op::Add: return {logical ? max(x, y) : x + y, common};
        case Op::Sub: return {x - y, common};
        case Op::Mul: return {a.numerator * b.numerator, *(Index(a.denominator) * b.denominator).constant()};
        case Op::Div: return quotient(a, b, dtype, ranges);
        case Op::Rem:
            if (ranges.proves_at_most(0, x) && ranges.proves_at_most(1, y)) return {x % y, common};
            require(ranges.proves_at_most(1, y) || ranges.proves_at_most(y, -1));
            return {x - quotient({x}, {y}, DType::Int64, ranges).numerator * y, common};
        case Op::Min:
        case Op::Max: return {extremum(op, x, y, ranges), common};
        case Op::Less: return {is_less(x, y, ranges)};
        case Op::Equal: return {1 - is_less(x, y, ranges) - is_less(y, x, ranges)};
        case Op::And: return {min(x, y)};
        case Op::Or: return {max(x, y)};
        case Op::Xor: return {max(x - y, y - x)};
        default: require(false);
    }
    return {};
}

Fraction unary(const Expr& expr, const Fraction& a, const Ranges& ranges) {
    if (expr.op == Op::Neg) return {-a.numerator, a.denominator};
    if (expr.op == Op::Abs) return {max(a.numerator, -a.numerator), a.denominator};
    if (expr.op == Op::Floor) return {a.numerator / a.denominator};
    if (expr.op == Op::Round && a.denominator == 1) return a;
    require(expr.op == Op::Cast);
    if (expr.dtype == DType::Bool) return {is_less(0, max(a.numerator, -a.numerator), ranges)};
    return is_float(expr.dtype) ? a : quotient({a.numerator}, {a.denominator}, expr.dtype, ranges);
}

}  // namespace

Number simplified(const Fraction& fraction, DType dtype, const Ranges& ranges) {
    const Index numerator = ranges.simplify(fraction.numerator);
    if (!numerator.constant()) {
        for (const Index::Term& term : numerator.terms()) require(term.factors.size() <= highest_degree);
        require(fits(numerator, dtype, ranges));
        if (ranges.simplify(numerator % fraction.denominator) != 0) return Fraction{numerator, fraction.denominator};
        return Fraction{ranges.simplify(numerator / fraction.denominator)};
    }
    if (fraction.denominator == 1) return convert(*numerator.constant(), dtype);
    return convert(static_cast<double>(*numerator.constant()) / static_cast<double>(fraction.denominator), dtype);
}

Number calculate(const Expr& expr, std::span<const Number> operands, const Ranges& ranges) {
    const auto is_constant = [](const Number& number) { return std::holds_alternative<Scalar>(number); };
    if (expr.op == Op::Select && is_constant(operands[0]))
        return operands[std::get<int64_t>(std::get<Scalar>(operands[0])) != 0 ? 1 : 2];
    if (std::ranges::all_of(operands, is_constant))
        return Mln::calculate(expr, std::get<Scalar>(operands.front()), std::get<Scalar>(operands.back()));

    const Fraction first = fraction_of(operands.front()), last = fraction_of(operands.back());
    if (operands.size() == 1) return simplified(unary(expr, first, ranges), expr.dtype, ranges);
    // A quotient such as h / 3 was rounded, which changes nothing but its distance to the next whole numbers.
    require(std::ranges::all_of(
        operands, [](const Number& each) { return std::has_single_bit<uint64_t>(fraction_of(each).denominator); }));
    if (expr.op != Op::Select)
        return simplified(binary(expr.op, expr.operands[0].dtype, first, last, ranges), expr.dtype, ranges);
    const Fraction gap = binary(Op::Sub, expr.dtype, fraction_of(operands[1]), last, ranges);
    const Fraction added{first.numerator * gap.numerator, gap.denominator};
    return simplified(binary(Op::Add, DType::Int64, added, last, ranges), expr.dtype, ranges);
}

}  // namespace Mln::Import
