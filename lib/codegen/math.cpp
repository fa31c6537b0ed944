// The coefficients, lowest power first, are minimax fits for relative error, found by Lawson's iteration.
#include "codegen/math.hpp"

#include <array>
#include <numbers>

namespace Mln {
namespace {

using llvm::Value;

Value* like(Value* x, double number) {
    return llvm::ConstantFP::get(x->getType(), number);
}

Value* polynomial(Builder& b, Value* x, std::span<const double> coefficients) {
    Value* sum = like(x, coefficients.back());
    for (size_t power = coefficients.size() - 1; power-- > 0;)
        sum = b.CreateFAdd(b.CreateFMul(sum, x), like(x, coefficients[power]));
    return sum;
}

/// x P(x^2) / Q(x^2), for an odd function that rounds to 1 from `limit` on.
Value* saturating_ratio(Builder& b, Value* x, double limit, std::span<const double> p, std::span<const double> q) {
    Value* magnitude = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    Value* square = b.CreateFMul(x, x);
    Value* numerator = b.CreateFMul(magnitude, polynomial(b, square, p));
    Value* ratio = b.CreateFDiv(numerator, polynomial(b, square, q));
    Value* one = like(x, 1);
    ratio = b.CreateSelect(b.CreateFCmpOGT(ratio, one), one, ratio);
    return b.CreateCopySign(b.CreateSelect(b.CreateFCmpOGE(magnitude, like(x, limit)), one, ratio), x);
}

}  // namespace

// exp(x) = 2^n exp(r), where n = round(x / ln 2), so that |r| <= ln 2 / 2.
Value* emit_exp(Builder& builder, Value* x) {
    constexpr std::array series{1.0, 1.0, 0.499999934, 0.166665205, 0.0416683899, 0.00836873557, 0.00138145598};
    constexpr double vanishes = -104, overflows = 89;
    constexpr double ln2_high = 0x1.62e4p-1;  // Short enough that n times it is exact.
    constexpr double rounder = 0x1.8p23;      // Adding it leaves the nearest integer in the low bits.
    Builder& b = builder;

    // Lanes that vanish compute exp(0) instead, since some CPUs are slow to underflow.
    Value* is_zero = b.CreateFCmpOLT(x, like(x, vanishes));
    x = b.CreateSelect(is_zero, like(x, 0),
                       b.CreateSelect(b.CreateFCmpOGT(x, like(x, overflows)), like(x, overflows), x));
    Value* shifted = b.CreateFAdd(b.CreateFMul(x, like(x, std::numbers::log2e)), like(x, rounder));
    Value* n = b.CreateFSub(shifted, like(x, rounder));
    Value* r = b.CreateFSub(x, b.CreateFMul(n, like(x, ln2_high)));
    r = b.CreateFSub(r, b.CreateFMul(n, like(x, std::numbers::ln2 - ln2_high)));

    // 2^n goes on in two halves, each a normal float, so that subnormal and infinite results come out right.
    llvm::Type* word = x->getType()->getWithNewType(b.getInt32Ty());
    Value* exponents = b.CreateAdd(b.CreateSub(b.CreateBitCast(shifted, word), b.CreateBitCast(like(x, rounder), word)),
                                   llvm::ConstantInt::get(word, 254));
    Value* half = b.CreateLShr(exponents, 1);
    Value* value = polynomial(b, r, series);
    for (Value* exponent : {half, b.CreateSub(exponents, half)})
        value = b.CreateFMul(value, b.CreateBitCast(b.CreateShl(exponent, 23), x->getType()));
    return b.CreateSelect(is_zero, like(x, 0), value);
}

Value* emit_erf(Builder& builder, Value* x) {
    constexpr std::array p{1.12837915, 0.190406996, 0.0527487992, 0.00376564132, 0.000284883556, 2.05008689e-06};
    constexpr std::array q{1.0, 0.502076548, 0.114109336, 0.0149692651, 0.00116254195, 3.80917545e-05};
    return saturating_ratio(builder, x, 3.92, p, q);
}

Value* emit_tanh(Builder& builder, Value* x) {
    constexpr std::array p{0.999999979, 0.133797194, 0.00349403623, 2.05835074e-05, 1.33191054e-08};
    constexpr std::array q{1.0, 0.467130346, 0.0258710797, 0.000328309552, 7.76203373e-07};
    return saturating_ratio(builder, x, 9.02, p, q);
}

}  // namespace Mln
