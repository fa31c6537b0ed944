#include "codegen/high_product.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "codegen/lanes.hpp"

namespace Mln {
namespace {

using llvm::Value;

constexpr int64_t half_unit = int64_t{1} << 30;

bool has_literal(const Expr& expr, Op op, int64_t number) {
    return expr.op == op && expr.operands[1].op == Op::Constant && expr.operands[1].constant == Scalar(number);
}

bool is_never_negative(const Expr& factor) {
    return has_literal(factor, Op::Max, 0);
}

/// x86 multiplies the low halves of 64-bit lanes, so the even lanes and the odd ones each take one instruction. Without
/// signs there is room to double the multiplier, which leaves the result in the high halves.
Value* in_even_and_odd(Builder& builder, Value* value, Value* multiplier, bool is_unsigned) {
    const unsigned count = lanes_of(value);
    llvm::Type* pairs = llvm::FixedVectorType::get(builder.getInt64Ty(), count / 2);
    if (is_unsigned) multiplier = builder.CreateShl(multiplier, 1);
    const auto product = [&](bool odd) {
        const auto half = [&](Value* factor) {
            factor = builder.CreateBitCast(factor, pairs);
            if (!odd) factor = builder.CreateShl(factor, 32);
            return is_unsigned ? builder.CreateLShr(factor, 32) : builder.CreateAShr(factor, 32);
        };
        Value* left = half(value);
        Value* whole = builder.CreateMul(left, half(multiplier));
        whole = builder.CreateAdd(whole, llvm::ConstantInt::get(pairs, is_unsigned ? 2 * half_unit : half_unit));
        return builder.CreateBitCast(is_unsigned ? whole : builder.CreateShl(whole, 1), value->getType());
    };
    std::vector<int> alternate(count);
    for (unsigned i = 0; i < count; ++i) alternate[i] = static_cast<int>(i % 2 == 0 ? i + 1 : i + count);
    Value* even = product(false);
    return builder.CreateShuffleVector(even, product(true), alternate);
}

/// It saturates only the square of the lowest number. The count of lanes is a power of two from 4.
Value* by_sqrdmulh(Builder& builder, Value* value, Value* multiplier) {
    const unsigned count = lanes_of(value);
    if (count == 4) return builder.CreateBinaryIntrinsic(llvm::Intrinsic::aarch64_neon_sqrdmulh, value, multiplier);
    const auto part = [&](unsigned first) {
        Value* left = lanes_from(builder, value, first, count / 2);
        return by_sqrdmulh(builder, left, lanes_from(builder, multiplier, first, count / 2));
    };
    Value* lower = part(0);
    return builder.CreateShuffleVector(lower, part(count / 2), llvm::createSequentialMask(0, count, 0));
}

}  // namespace

std::optional<HighProduct> match_high_product(const Expr& expr) {
    if (expr.op != Op::Cast || expr.dtype != DType::Int32) return std::nullopt;
    const Expr& shifted = expr.operands[0];
    if (shifted.dtype != DType::Int64 || !has_literal(shifted, Op::ShiftRight, 31) ||
        !has_literal(shifted.operands[0], Op::Add, half_unit))
        return std::nullopt;
    const Expr& product = shifted.operands[0].operands[0];
    const auto is_widened = [](const Expr& each) {
        return each.op == Op::Cast && each.operands[0].dtype == DType::Int32;
    };
    if (product.op != Op::Mul || !std::ranges::all_of(product.operands, is_widened)) return std::nullopt;
    return HighProduct{product.operands[0].operands.data(), product.operands[1].operands.data()};
}

bool has_high_product(const Builder& builder, const HighProduct& product) {
    return triple_of(builder).isX86() || (triple_of(builder).isAArch64() && is_never_negative(*product.multiplier));
}

Value* emit_high_product(Builder& builder, const HighProduct& product, Value* value, Value* multiplier) {
    const bool is_unsigned = is_never_negative(*product.multiplier) && is_never_negative(*product.value);
    const unsigned count = lanes_of(value), whole = whole_vector(count);
    value = lanes_from(builder, value, 0, whole);
    multiplier = lanes_from(builder, multiplier, 0, whole);
    Value* high = triple_of(builder).isX86() ? in_even_and_odd(builder, value, multiplier, is_unsigned)
                                             : by_sqrdmulh(builder, value, multiplier);
    return lanes_from(builder, high, 0, count);
}

}  // namespace Mln
