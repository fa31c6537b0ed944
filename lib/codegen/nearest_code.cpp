#include "codegen/nearest_code.hpp"

#include <bit>

#include "codegen/term.hpp"

namespace Mln {
namespace {

/// The last place of this number is 1, and stays so when a code is added or taken away.
constexpr float anchor = 0x1.8p23F;

}  // namespace

std::optional<NearestCode> match_nearest_code(const Expr& expr) {
    if (expr.op != Op::Cast || is_float(expr.dtype) || expr.dtype == DType::Bool || bits_of(expr.dtype) > 16)
        return std::nullopt;
    const Expr& sum = expr.operands[0];
    if (sum.op != Op::Add || sum.dtype != DType::Float32 || sum.operands[0].op != Op::Round ||
        sum.operands[1].op != Op::Cast)
        return std::nullopt;
    const Expr& zero_point = sum.operands[1].operands[0];
    if (zero_point.op != Op::Constant || zero_point.dtype != expr.dtype) return std::nullopt;
    return NearestCode{expr.dtype, sum.operands[0].operands.data(), std::get<int64_t>(zero_point.constant)};
}

llvm::Value* emit_nearest_code(Builder& builder, const NearestCode& code, llvm::Value* steps) {
    const auto steps_to = [&](const Expr& limit) { return std::get<int64_t>(limit.constant) - code.zero_point; };
    const bool has_sign = is_signed(code.dtype);
    // NaN becomes the code 0. Without a sign that is the least, which the first comparison gives.
    Term x(builder, steps);
    if (has_sign) x = x.unless(x.is_nan(), -code.zero_point);
    const Term least = x.like(steps_to(lowest(code.dtype)));
    const Term clamped = least.unless(x > least, x).at_most(steps_to(highest(code.dtype)));
    const Term whole = (clamped + anchor).bits() + (code.zero_point - std::bit_cast<int32_t>(anchor));
    // Told that no bits are lost, LLVM need not narrow a code that the same kernel widens again.
    return builder.CreateTrunc(whole.value(), whole.type()->getWithNewBitWidth(bits_of(code.dtype)), "", !has_sign,
                               has_sign);
}

}  // namespace Mln
