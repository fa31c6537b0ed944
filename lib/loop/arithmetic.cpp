#include "loop/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

// Floats are computed as doubles and rounded once more. For + - * / and sqrt, that is the correctly rounded result.
Scalar apply_real(Op op, double a, double b) {
    switch (op) {
        case Op::Neg: return -a;
        case Op::Abs: return std::abs(a);
        case Op::Sqrt: return std::sqrt(a);
        case Op::Exp: return std::exp(a);
        case Op::Erf: return std::erf(a);
        case Op::Tanh: return std::tanh(a);
        case Op::Log: return std::log(a);
        case Op::Sin: return std::sin(a);
        case Op::Cos: return std::cos(a);
        case Op::Floor: return std::floor(a);
        case Op::Round: return std::nearbyint(a);
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul: return a * b;
        case Op::Div: return a / b;
        case Op::Rem: return std::fmod(a, b);
        case Op::Pow: return std::pow(a, b);
        case Op::Atan2: return std::atan2(a, b);
        case Op::Min: return b < a || std::isnan(b) ? b : a;
        case Op::Max: return b > a || std::isnan(b) ? b : a;
        case Op::Less: return int64_t{a < b};
        case Op::Equal: return int64_t{a == b};
        default: bug("operation {} does not apply to floats", static_cast<int>(op));
    }
}

/// Works on bit patterns, as unsigned arithmetic wraps.
uint64_t apply_integer(Op op, uint64_t a, uint64_t b, DType dtype) {
    const auto less = [&](uint64_t x, uint64_t y) {
        return is_signed(dtype) ? static_cast<int64_t>(x) < static_cast<int64_t>(y) : x < y;
    };
    const auto magnitude = [&](uint64_t x) { return less(x, 0) ? -x : x; };
    switch (op) {
        case Op::Neg: return -a;
        case Op::Abs: return magnitude(a);
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul: return a * b;
        case Op::Div: {
            const uint64_t quotient = b == 0 ? 0 : magnitude(a) / magnitude(b);
            return less(a, 0) == less(b, 0) ? quotient : -quotient;
        }
        case Op::Rem: return b == 0 ? 0 : a - b * apply_integer(Op::Div, a, b, dtype);
        case Op::And: return a & b;
        case Op::Or: return a | b;
        case Op::Xor: return a ^ b;
        case Op::ShiftLeft: return b < 64 ? a << b : 0;
        case Op::ShiftRight: {
            const uint64_t sign = less(a, 0) ? ~uint64_t{0} : 0;
            return (b < 64 ? (a ^ sign) >> b : 0) ^ sign;
        }
        case Op::Min: return less(b, a) ? b : a;
        case Op::Max: return less(a, b) ? b : a;
        case Op::Less: return less(a, b);
        case Op::Equal: return a == b;
        default: bug("operation {} does not apply to integers", static_cast<int>(op));
    }
}

Scalar cast_scalar(const Scalar& value, DType from, DType to) {
    // A Scalar holds the upper half of u64 as negative numbers.
    if (from != DType::UInt64 || !is_float(to)) return convert(value, to);
    const auto number = static_cast<uint64_t>(std::get<int64_t>(value));
    return convert(to == DType::Float32 ? static_cast<float>(number) : static_cast<double>(number), to);
}

uint64_t half_bits(double value) {
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
    const int exponent = std::max(std::ilogb(value), -14);
    return sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(std::abs(value), 10 - exponent)));
}

double half_value(uint64_t bits) {
    const auto exponent = static_cast<int>(bits >> 10 & 0x1F), fraction = static_cast<int>(bits & 0x3FF);
    const double finite = std::ldexp(exponent == 0 ? fraction : fraction + 0x400, std::max(exponent, 1) - 25);
    return std::copysign(exponent < 0x1F ? finite : fraction == 0 ? HUGE_VAL : NAN, bits & 0x8000 ? -1.0 : 1.0);
}

}  // namespace

uint64_t to_bits(const Scalar& value, DType dtype) {
    if (!is_float(dtype)) return std::get<int64_t>(value) & (~uint64_t{0} >> (64 - bits_of(dtype)));
    const double real = std::get<double>(value);
    if (dtype == DType::Float64) return std::bit_cast<uint64_t>(real);
    if (dtype == DType::Float16) return half_bits(real);
    return std::bit_cast<uint32_t>(static_cast<float>(real)) >> (32 - bits_of(dtype));
}

Scalar from_bits(uint64_t bits, DType dtype) {
    if (!is_float(dtype)) return convert(static_cast<int64_t>(bits), dtype);
    if (dtype == DType::Float64) return std::bit_cast<double>(bits);
    if (dtype == DType::Float16) return half_value(bits);
    return std::bit_cast<float>(static_cast<uint32_t>(bits << (32 - bits_of(dtype))));
}

Scalar calculate(const Expr& expr, const Scalar& a, const Scalar& b) {
    const DType dtype = expr.operands.front().dtype;
    if (expr.op == Op::Cast) return cast_scalar(a, dtype, expr.dtype);
    if (expr.op == Op::Bitcast) return from_bits(to_bits(a, dtype), expr.dtype);
    if (is_float(dtype)) return convert(apply_real(expr.op, std::get<double>(a), std::get<double>(b)), expr.dtype);
    const uint64_t bits = apply_integer(expr.op, std::get<int64_t>(a), std::get<int64_t>(b), dtype);
    return convert(static_cast<int64_t>(bits), expr.dtype);
}

}  // namespace Mln
