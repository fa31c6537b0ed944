// Exponentials, logarithms and the functions that are made of them.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "codegen/math.hpp"

namespace Mln {
namespace {

// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double ln2_high_single = 0x1.62e4p-1, ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;

/// value * 2^n. `exponents` is n plus twice the bias: the power goes on in two halves, each a normal float, so that
/// subnormal and infinite results come out right.
Term scaled(Term value, const Term& exponents, const Term& half) {
    for (const Term& exponent : {half, exponents - half})
        value = value * (exponent << value.format().fraction_bits).from_bits();
    return value;
}

/// The same for f32 and a whole float n, where one instruction does it. That rounds once too, so the bits are equal.
std::optional<Term> scaled_natively(const Term& value, const Term& n) {
    constexpr unsigned lanes = 16, current_rounding = 4;
    Builder& builder = value.builder();
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value.type());
    if (!type || type->getNumElements() % lanes != 0 || !has_feature(builder, "avx512f")) return std::nullopt;
    // LLVM cannot split the instruction for a function that keeps to narrower registers.
    const llvm::Function* function = builder.GetInsertBlock()->getParent();
    if (function->getFnAttributeAsParsedInteger("min-legal-vector-width") < uint64_t{32} * lanes) return std::nullopt;
    std::vector<llvm::Value*> parts;
    for (unsigned first = 0; first < type->getNumElements(); first += lanes) {
        const auto part = [&](const Term& whole) {
            return builder.CreateShuffleVector(whole.value(), llvm::createSequentialMask(first, lanes, 0));
        };
        llvm::Value* fraction = part(value);
        parts.push_back(builder.CreateIntrinsic(
            llvm::Intrinsic::x86_avx512_mask_scalef_ps_512, {},
            {fraction, part(n), fraction, builder.getInt16(UINT16_MAX), builder.getInt32(current_rounding)}));
    }
    return value.wrap(parts.size() == 1 ? parts.front() : llvm::concatenateVectors(builder, parts));
}

// The coefficients for f32 are minimax fits for relative error, found by Lawson's iteration.

/// exp(x) = 2^n exp(r), where n = round(x / ln 2), so that |r| <= ln 2 / 2.
Term exp_single(Term x) {
    constexpr std::array series{1.0, 1.0, 0.499999934, 0.166665205, 0.0416683899, 0.00836873557, 0.00138145598};
    constexpr double vanishes = -104, overflows = 89;
    constexpr double rounder = 0x1.8p23;  // Adding it leaves the nearest integer in the low bits.

    // Lanes that vanish compute exp(0) instead, since some CPUs are slow to underflow.
    const Term is_zero = x < vanishes;
    x = x.at_most(overflows).unless(is_zero, 0);
    const Term shifted = x * std::numbers::log2e + rounder, n = shifted - rounder;
    Term r = x - n * ln2_high_single;
    r = r - n * (std::numbers::ln2 - ln2_high_single);
    const Term fraction = polynomial(r, series);
    if (const std::optional<Term> result = scaled_natively(fraction, n)) return result->unless(is_zero, 0);
    const Term exponents = shifted.bits() - x.like(rounder).bits() + 254, half = exponents >> 1;
    return scaled(fraction, exponents, half).unless(is_zero, 0);
}

/// x P(x^2) / Q(x^2), for an odd function that rounds to 1 from `limit` on.
Term saturating_ratio(const Term& x, double limit, std::span<const double> p, std::span<const double> q) {
    const Term magnitude = x.magnitude(), square = x * x, numerator = magnitude * polynomial(square, p);
    const Term ratio = (numerator / polynomial(square, q)).at_most(1);
    const Term saturates = magnitude.compare(llvm::CmpInst::FCMP_OGE, llvm::CmpInst::ICMP_SGE, x.like(limit));
    return ratio.unless(saturates, 1).with_sign_of(x);
}

Term erf_single(const Term& x) {
    constexpr std::array p{1.12837915, 0.190406996, 0.0527487992, 0.00376564132, 0.000284883556, 2.05008689e-06};
    constexpr std::array q{1.0, 0.502076548, 0.114109336, 0.0149692651, 0.00116254195, 3.80917545e-05};
    return saturating_ratio(x, 3.92, p, q);
}

Term tanh_single(const Term& x) {
    constexpr std::array p{0.999999979, 0.133797194, 0.00349403623, 2.05835074e-05, 1.33191054e-08};
    constexpr std::array q{1.0, 0.467130346, 0.0258710797, 0.000328309552, 7.76203373e-07};
    return saturating_ratio(x, 9.02, p, q);
}

/// A number with more digits than an f64 has, as a sum.
struct Extended {
    Term high, low;
};

/// An exponential as 2^n (1 + excess), with n as an integer.
struct Exponential {
    Term n, excess;
};

/// For |x| <= 800.
Exponential split_exponential(const Extended& x) {
    constexpr double rounder = 0x1.8p52;
    const Term shifted = (x.high + x.low) * std::numbers::log2e + rounder, n = shifted - rounder;
    const Term high = x.high - n * ln2_high, low = x.low - n * ln2_low, r = high + low;
    const Term curve = r * r * polynomial(r, 12, [](int power) { return 1 / factorial(power + 2); });
    return {shifted.bits() - r.like(rounder).bits(), high + (low + curve)};
}

Term exp_double(const Extended& x) {
    constexpr double limit = 800;
    const auto [n, excess] =
        split_exponential({x.high.at_least(-limit).at_most(limit), x.low.unless(x.high.magnitude() > limit, 0)});
    const Term exponents = n + 2046;
    return scaled(excess + 1, exponents, exponents >> 1);
}

/// e / (e + 2), where e = exp(2 |x|) - 1 is formed without cancellation.
Term tanh_double(const Term& x) {
    const auto [n, excess] = split_exponential({x.magnitude().at_most(20) * 2, x.like(0)});
    const Term power = ((n + 1023) << 52).from_bits(), e = power * excess + (power - 1);
    return (e / (e + 2)).with_sign_of(x);
}

/// Taylor's series below 1. From there to 6, where erf rounds to 1, erfc(x) exp(x^2) is interpolated at Chebyshev's
/// nodes in t = (x - 2.5) / (x + 2.5).
Term erf_double(const Term& x) {
    constexpr std::array scaled_complement{
        0.21080636406114356,    -0.3717367339489732,     0.251713193217456,       -0.12503305237885554,
        0.0399225390747838,     -0.0039937011641469865,  -0.002642365927759658,   0.0008759154019168855,
        0.00022837955896605415, -0.00012887649615317198, -3.4172229273553035e-05, 1.8609712314617464e-05,
        7.48480117852628e-06,   -2.2842173094341345e-06, -1.5625258507743158e-06, 8.134380709229634e-08};
    const Term a = x.magnitude().at_most(6), square = a * a;
    const Term near =
        a * polynomial(square, 19, [](int power) {
            return (power % 2 == 0 ? 2 : -2) * std::numbers::inv_sqrtpi / (factorial(power) * (2 * power + 1));
        });
    const Term complement = emit_exp(-square) * polynomial((a - 2.5) / (a + 2.5), scaled_complement);
    return (-complement + 1).unless(a < 1, near).with_sign_of(x);
}

/// A positive number as 2^k (1 + f), where 1 + f is within a factor of sqrt 2 of 1. With s = f / (2 + f), the
/// logarithm of 1 + f is 2 atanh(s) = s (2 + rest).
struct Logarithm {
    Term k, f, s, rest;
};

Logarithm split_logarithm(const Term& x) {
    const FloatFormat format = x.format();
    const Term is_subnormal = x < std::ldexp(1.0, static_cast<int>(1 - format.bias()));
    const Term normal = x.unless(is_subnormal, x * std::ldexp(1.0, format.fraction_bits));
    const Term start = x.like(std::numbers::sqrt2 / 2).bits(), moved = normal.bits() + (x.like(1).bits() - start);
    const Term k = ((moved >> format.fraction_bits) - format.bias()).as_integer(32).as_real_like(x);
    const Term f = ((moved & format.fraction_mask()) + start).from_bits() - 1, s = f / (f + 2), square = s * s;
    const Term series = polynomial(square, x.is_double() ? 11 : 4, [](int power) { return 2.0 / (2 * power + 3); });
    return {k.unless(is_subnormal, k - format.fraction_bits), f, s, square * series};
}

/// The first 26 bits of an f64. The product of two such is exact.
Term leading(const Term& x) {
    return (x.bits() & -(int64_t{1} << 27)).from_bits();
}

/// The logarithm of a positive, finite f64, to about 60 bits. The high part has 26.
Extended extended_logarithm(const Term& x) {
    const auto [k, f, s, rest] = split_logarithm(x);
    const Term s_high = leading(s), divisor_high = leading(f + 2), divisor_low = f - (divisor_high - 2);
    const Term s_low = (f - s_high * divisor_high - s_high * divisor_low) / (f + 2);
    // s * rest is about 2 s^3 / 3, so what rounding took from s is missing there too, 2 s^2 times.
    const Term small = s_low + (s_high - s + s_low) * s * s;
    const Term whole = k * ln2_high, low = s * rest + (small * 2 + k * ln2_low);
    const Term high = leading(whole + s_high * 2 + low);
    return {high, whole - high + s_high * 2 + low};
}

/// exp(y log x) for a positive, finite x. The logarithm needs as many extra digits as the product has before its point.
Term positive_power(const Term& x, const Term& y) {
    if (!x.is_double()) return emit_exp(y.as_double() * emit_log(x.as_double())).as_real_like(x);
    const auto [high, low] = extended_logarithm(x);
    const Term y_high = leading(y);
    return exp_double({y_high * high, (y - y_high) * high + y * low});
}

}  // namespace

Term emit_exp(const Term& x) {
    return x.is_double() ? exp_double({x, x.like(0)}) : exp_single(x);
}

Term emit_erf(const Term& x) {
    return x.is_double() ? erf_double(x) : erf_single(x);
}

Term emit_tanh(const Term& x) {
    return x.is_double() ? tanh_double(x) : tanh_single(x);
}

// Since 2 s = f - s f, the largest term can be f, which is exact.
Term emit_log(const Term& x) {
    const auto [k, f, s, rest] = split_logarithm(x);
    const double high = x.is_double() ? ln2_high : ln2_high_single, low = ln2_high - high + ln2_low;
    const Term finite = k * high + (f - (s * (f - rest) - k * low));
    return finite.unless(~(x < HUGE_VAL), x).unless(x < 0, NAN).unless(x.equals(0), -HUGE_VAL);
}

Term emit_pow(const Term& x, const Term& y) {
    const Term base = x.magnitude(), is_infinite = base.equals(HUGE_VAL);
    const Term extreme = x.like(0).unless(is_infinite ^ (y < 0), HUGE_VAL);
    const Term magnitude =
        positive_power(base, y).unless(is_infinite | base.equals(0), extreme).unless(base.equals(1), 1);

    const Term is_whole = emit_round(y).equals(y), is_odd = is_whole & ~emit_round(y * 0.5).equals(y * 0.5);
    const Term has_no_value = x.is_nan() | y.is_nan() | ((x < 0) & ~is_infinite & ~is_whole);
    return magnitude.unless(is_odd, magnitude.with_sign_of(x))
        .unless(has_no_value, NAN)
        .unless(y.equals(0) | x.equals(1), 1);
}

}  // namespace Mln
