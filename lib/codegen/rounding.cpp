// Whole numbers, remainders, square roots and 16-bit floats. LLVM has operations for all of them, but calls a library
// on CPUs that lack the instruction.
#include <llvm/IR/Module.h>

#include <cmath>

#include "codegen/math.hpp"
#include "codegen/scalar_ops.hpp"

namespace Mln {
namespace {

/// A finite magnitude as significand * 2^(exponent - bias - fraction_bits), in integers.
struct Parts {
    Term significand, exponent;
};

Parts parts_of(const Term& x) {
    const int fraction_bits = x.format().fraction_bits;
    const Term bits = x.magnitude().bits(), exponent = (bits >> fraction_bits).at_least(1);
    return {bits - ((exponent - 1) << fraction_bits), exponent};
}

}  // namespace

// From `whole` on, floats have no fraction, so adding it rounds one away.
Term emit_round(const Term& x) {
    if (has_feature(x.builder(), "sse4.1") || triple_of(x.builder()).isAArch64())
        return x.wrap(x.builder().CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, x.value()));
    const double whole = std::ldexp(1.0, x.format().fraction_bits);
    const Term magnitude = x.magnitude();
    return x.unless(magnitude < whole, (magnitude + whole - whole).with_sign_of(x));
}

Term emit_floor(const Term& x) {
    const Term nearest = emit_round(x);
    return nearest.unless(nearest > x, nearest - 1);
}

// Long division of the significands, by as many bits at a time as the exponent's field leaves room for.
Term emit_remainder(const Term& x, const Term& y) {
    const FloatFormat format = x.format();
    const Parts dividend = parts_of(x), divisor = parts_of(y);
    const Term modulus = divisor.significand.at_least(1);
    const auto step = [&](const Terms& state) -> Terms {
        const Term &rest = state[0], &bits_left = state[1];
        const Term count = bits_left.at_most(format.width - format.fraction_bits - 1);
        return {(rest << count) % modulus, bits_left - count};
    };
    const Term rest = iterate(
        {dividend.significand % modulus, (dividend.exponent - divisor.exponent).at_least(0)},
        [](const Terms& state) { return (state[1] > 0).any(); }, step)[0];
    const Term unit = (divisor.exponent << format.fraction_bits).from_bits();
    const Term remainder = rest.as_real_like(x) * std::ldexp(1.0, -format.fraction_bits) * unit;
    const Term has_value = (x.magnitude() < HUGE_VAL) & (y.magnitude() > 0);
    return remainder.with_sign_of(x).unless(x.magnitude() < y.magnitude(), x).unless(~has_value, NAN);
}

// One bit of the root at a time, and one more than the result holds. No root lies halfway between two floats, so that
// bit decides the rounding.
Term emit_long_root(const Term& x) {
    const FloatFormat format = x.format();
    const Parts parts = parts_of(x);
    Builder& builder = x.builder();
    const Term zeros =
        x.wrap(builder.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, parts.significand.value(), builder.getFalse()));
    const Term subnormal_by = zeros - (format.width - format.fraction_bits - 1);
    // Twice the root's biased exponent. Where that is odd, the significand takes the factor of two.
    const Term doubled = parts.exponent - subnormal_by + format.bias();
    const auto step = [](const Terms& state) -> Terms {
        const Term &rest = state[0], &root = state[1], &bit = state[2];
        const Term growth = (root << 1) + bit, too_much = rest < growth;
        return {(rest - growth).unless(too_much, rest) << 1, (root + bit).unless(too_much, root), bit >> 1};
    };
    const Term one = zeros.like(int64_t{2} << format.fraction_bits);
    const Term root = iterate(
        {parts.significand << (subnormal_by + (doubled & 1) + 1), one.like(0), one},
        [](const Terms& state) { return (state[2] > 0).any(); }, step)[1];
    const Term bits = x.bits(), magnitude = x.magnitude().bits();
    return ((((doubled >> 1) - 1) << format.fraction_bits) + ((root + 1) >> 1))
        .unless(magnitude.equals(0) | (magnitude > format.infinity_bits() - 1), bits)
        .from_bits()
        .unless((bits < 0) & (magnitude > 0), NAN);
}

Term emit_narrowed(const Term& x, DType half) {
    const FloatFormat from = x.format(), to{16, half == DType::Float16 ? 10 : 7};
    const int dropped = from.fraction_bits - to.fraction_bits;
    const Term magnitude = x.magnitude(), bits = magnitude.bits();
    // Adding just under half a unit, and the last bit that stays, rounds to even. A carry moves into the exponent.
    const Term rebiased = bits - ((from.bias() - to.bias()) << from.fraction_bits);
    Term narrow = (rebiased + ((int64_t{1} << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) >> dropped;
    if (from.bias() != to.bias()) {
        // A subnormal is a count of the smallest unit. That is the last place of `rounder`, so a sum rounds to it.
        const double least_normal = std::ldexp(1.0, static_cast<int>(1 - to.bias()));
        const Term rounder = x.like(std::ldexp(least_normal, dropped));
        narrow = narrow.at_most(to.infinity_bits())
                     .unless(magnitude < least_normal, (magnitude + rounder).bits() - rounder.bits());
    }
    narrow = narrow.unless(x.is_nan(), to.infinity_bits() | (1 << (to.fraction_bits - 1)));
    return (narrow | ((x.bits() >> (from.width - 16)) & 0x8000)).as_integer(16);
}

Term emit_widened(const Term& bits, DType half) {
    const Term word = bits.as_integer(32);
    if (half == DType::BFloat16) return (word << 16).from_bits();
    const Term magnitude = word & 0x7FFF, moved = magnitude << 13;
    const Term subnormal = magnitude.as_real_like(word.like(0).from_bits()) * 0x1p-24;
    const Term wide = (moved + ((127 - 15) << 23))
                          .unless(magnitude < 0x0400, subnormal.bits())
                          .unless(magnitude > 0x7BFF, moved | 0x7F800000);
    return (wide | ((word & 0x8000) << 16)).from_bits();
}

}  // namespace Mln
