// Sine, cosine and arc tangent. All are computed in f64, with fewer terms where the result is rounded to f32.
#include <llvm/IR/Module.h>

#include <array>
#include <cmath>
#include <numbers>

#include "codegen/math.hpp"

namespace Mln {
namespace {

using std::numbers::pi;

enum class Wave { Sine, Cosine };

/// Below this, a count of half turns times any but the last part of pi is exact.
constexpr double large_angle = 0x1p19;
constexpr std::array pi_in_parts{0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2ep-68, 0x1.b839a252049c1p-103};
constexpr std::array pi_in_two_parts{pi_in_parts[0], 0x1.0b4611a626331p-33};

/// The first bits of 1 / pi after the point, enough for the largest f64.
constexpr int inverse_pi_bits = 1216, window_bits = 192;
constexpr const char* inverse_pi_digits =
    "517cc1b727220a94fe13abe8fa9a6ee06db14acc9e21c820ff28b1d5ef5de2b0db92371d2126e9700324977504e8c90e7f0ef5"
    "8e5894d39f74411afa975da24274ce38135a2fbf209cc8eb1cc1a99cfa4e422fc5defc941d8ffc4bffef02cc07f79788c5ad05"
    "368fb69b3f6793e584dba7a31fb34f2ff516ba93dd63f5f2f8bd9e839cfbc529497535fdafd88fc6ae842b0198237e3db5d5";

/// Those bits as one little-endian integer in memory, with zeros above them.
llvm::Constant* inverse_pi(Builder& builder) {
    llvm::Module& module = *builder.GetInsertBlock()->getModule();
    llvm::Constant* digits = builder.getInt(llvm::APInt(inverse_pi_bits + window_bits, inverse_pi_digits, 16));
    llvm::GlobalVariable* table = module.getOrInsertGlobal(".inverse_pi", digits->getType());
    table->setInitializer(digits);
    table->setConstant(true);
    table->setLinkage(llvm::GlobalValue::PrivateLinkage);
    return table;
}

Term negated_if_odd(const Term& x, const Term& count) {
    return (x.bits() ^ (count << 63)).from_bits();
}

// Each of the next two gives the angle within a quarter turn of 0 whose sine is the wave's value at x.

Term reduce_small(const Term& x, Wave wave, std::span<const double> parts) {
    constexpr double rounder = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
    const Term turns = x * std::numbers::inv_pi, shifted = (wave == Wave::Sine ? turns : turns + 0.5) + rounder;
    const Term count = wave == Wave::Sine ? shifted - rounder : shifted - rounder - 0.5;
    Term rest = x;
    for (const double part : parts) rest = rest - count * part;
    return negated_if_odd(rest, shifted.bits());
}

/// Payne and Hanek's method, for a scalar from `large_angle` on. In x / pi, the leading bits of 1 / pi add only whole
/// turns and the last ones too little, so a window of them will do. The product has one bit before its point.
Term reduce_large(const Term& x, Wave wave) {
    Builder& builder = x.builder();
    const Term bits = x.magnitude().bits(), exponent = (bits >> 52) - 1075;
    const Term significand = (bits & x.format().fraction_mask()) | (int64_t{1} << 52);
    const Term first_bit = -exponent + (inverse_pi_bits - window_bits + 1), first_byte = (first_bit + 7) >> 3;
    llvm::Value* address = builder.CreatePtrAdd(inverse_pi(builder), first_byte.value());
    const Term window = x.wrap(builder.CreateAlignedLoad(builder.getIntNTy(window_bits), address, llvm::Align(1)));
    const Term half = window.like(1) << (window_bits - 2);
    Term turns = (significand << ((first_byte << 3) - first_bit)).as_integer(window_bits) * window;
    if (wave == Wave::Cosine) turns = turns + half;

    const Term count = ((turns + half) >> (window_bits - 1)).as_integer(64), fraction = turns << 1;
    const Term high = (fraction >> (window_bits - 64)).as_integer(64);
    const Term low = (fraction >> (window_bits - 128)).as_integer(64) >> 1;
    const Term rest = (high.as_double() + low.as_double() * 0x1p-63) * (pi * 0x1p-64);
    return negated_if_odd(rest, wave == Wave::Sine ? count + (x.bits() >> 63) : count);
}

/// Puts right the lanes that are large, one at a time.
Term with_large_reduced(const Term& reduced, const Term& x, Wave wave) {
    Builder& builder = x.builder();
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x.type());
    const Term is_large = (x.magnitude() > large_angle) & (x.magnitude() < HUGE_VAL);
    const Term lanes =
        x.wrap(builder.CreateBitCast(is_large.value(), builder.getIntNTy(vector ? vector->getNumElements() : 1)));
    const auto step = [&](const Terms& state) -> Terms {
        const Term &left = state[0], &done = state[1];
        if (!vector) return {left.like(0), reduce_large(x, wave)};
        llvm::Value* lane = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left.value(), builder.getTrue());
        const Term angle = reduce_large(x.wrap(builder.CreateExtractElement(x.value(), lane)), wave);
        return {left & (left + -1), x.wrap(builder.CreateInsertElement(done.value(), angle.value(), lane))};
    };
    return iterate({lanes, reduced}, [](const Terms& state) { return ~state[0].equals(0); }, step)[1];
}

Term emit_wave(const Term& x, Wave wave) {
    const Term wide = x.as_double();
    const auto parts = x.is_double() ? std::span<const double>(pi_in_parts) : std::span<const double>(pi_in_two_parts);
    const Term angle = with_large_reduced(reduce_small(wide, wave, parts), wide, wave), square = angle * angle;
    const Term series = polynomial(square, x.is_double() ? 10 : 6,
                                   [](int power) { return (power % 2 == 0 ? -1 : 1) / factorial(2 * power + 3); });
    const Term sine = angle + angle * square * series;
    if (!x.is_double()) return sine.with_sign_of(angle).as_real_like(x);
    // The series may miss its peak by a unit, which would show in cos(0).
    const Term is_at_peak = (angle.magnitude() - pi / 2).magnitude() < 0x1p-27;
    return sine.magnitude().at_most(1).unless(is_at_peak, 1).with_sign_of(angle);
}

}  // namespace

Term emit_sin(const Term& x) {
    return emit_wave(x, Wave::Sine);
}

Term emit_cos(const Term& x) {
    return emit_wave(x, Wave::Cosine);
}

// Symmetry brings the slope into 0..1, and a turn by pi / 4 to within tan(pi / 8) of 0, where Taylor's series serves.
Term emit_atan2(const Term& y, const Term& x) {
    const Term rise = y.as_double().magnitude(), run = x.as_double().magnitude(), is_steep = rise > run;
    const Term lesser = rise.unless(is_steep, run), greater = run.unless(is_steep, rise);
    const Term slope = (lesser / greater).unless(lesser.equals(greater), lesser.like(1).unless(lesser.equals(0), 0));
    const Term is_turned = slope > std::numbers::sqrt2 - 1;
    const Term t = slope.unless(is_turned, (slope - 1) / (slope + 1)), square = t * t;
    const Term series = polynomial(square, x.is_double() ? 20 : 9,
                                   [](int power) { return (power % 2 == 0 ? -1.0 : 1.0) / (2 * power + 3); });
    Term angle = t + t * square * series;
    angle = angle.unless(is_turned, angle + pi / 4);
    angle = angle.unless(is_steep, -angle + pi / 2);
    angle = angle.unless(x.as_double().bits() < 0, -angle + pi);
    return angle.as_real_like(x).with_sign_of(y);
}

}  // namespace Mln
