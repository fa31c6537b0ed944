#include "codegen/scalar_ops.hpp"

#include "codegen/math.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using llvm::Value;

bool is_half(DType dtype) {
    return is_float(dtype) && bits_of(dtype) == 16;
}

/// In integer steps, since LLVM would call a library on CPUs without an instruction for it.
Value* widen_half(Builder& b, DType from, Value* half) {
    llvm::Type* word = half->getType()->getWithNewType(b.getInt32Ty());
    llvm::Type* real = half->getType()->getWithNewType(b.getFloatTy());
    const auto integer = [&](uint32_t value) { return llvm::ConstantInt::get(word, value); };
    Value* bits = b.CreateZExt(half, word);
    if (from == DType::BFloat16) return b.CreateBitCast(b.CreateShl(bits, 16), real);

    Value* magnitude = b.CreateAnd(bits, 0x7FFF);
    Value* moved = b.CreateShl(magnitude, 13);
    Value* subnormal =
        b.CreateBitCast(b.CreateFMul(b.CreateSIToFP(magnitude, real), llvm::ConstantFP::get(real, 0x1p-24)), word);
    Value* wide = b.CreateSelect(b.CreateICmpULT(magnitude, integer(0x0400)), subnormal,
                                 b.CreateAdd(moved, integer((127 - 15) << 23)));
    wide = b.CreateSelect(b.CreateICmpUGE(magnitude, integer(0x7C00)), b.CreateOr(moved, 0x7F800000), wide);
    return b.CreateBitCast(b.CreateOr(wide, b.CreateShl(b.CreateAnd(bits, 0x8000), 16)), real);
}

/// `beats` is false if either is NaN, which leaves x. So only a NaN in y needs a test, and a constant y needs none.
Value* float_extremum(Builder& b, Value* beats, Value* x, Value* y) {
    return b.CreateSelect(b.CreateFCmpUNO(y, y), y, b.CreateSelect(beats, y, x));
}

Value* float_op(Builder& b, Op op, DType dtype, Value* x, Value* y) {
    const bool approximated = op == Op::Exp || op == Op::Erf || op == Op::Tanh;
    if (is_half(dtype) || (approximated && dtype != DType::Float32))
        fail("this release cannot compute this in {}; cast to f32 first", name_of(dtype));
    switch (op) {
        case Op::Neg: return b.CreateFNeg(x);
        case Op::Abs: return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
        case Op::Sqrt: return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x);
        case Op::Exp: return emit_exp(b, x);
        case Op::Erf: return emit_erf(b, x);
        case Op::Tanh: return emit_tanh(b, x);
        case Op::Add: return b.CreateFAdd(x, y);
        case Op::Sub: return b.CreateFSub(x, y);
        case Op::Mul: return b.CreateFMul(x, y);
        case Op::Div: return b.CreateFDiv(x, y);
        case Op::Min: return float_extremum(b, b.CreateFCmpOLT(y, x), x, y);
        case Op::Max: return float_extremum(b, b.CreateFCmpOGT(y, x), x, y);
        case Op::Less: return b.CreateFCmpOLT(x, y);
        case Op::Equal: return b.CreateFCmpOEQ(x, y);
        default: bug("operation {} is not one on floats", static_cast<int>(op));
    }
}

/// The divisors that would trap, 0 and -1, never reach the instruction.
Value* integer_quotient(Builder& b, bool has_sign, Value* x, Value* y) {
    Value *zero = llvm::Constant::getNullValue(y->getType()), *one = llvm::ConstantInt::get(y->getType(), 1);
    Value* by_zero = b.CreateICmpEQ(y, zero);
    if (!has_sign) return b.CreateSelect(by_zero, zero, b.CreateUDiv(x, b.CreateSelect(by_zero, one, y)));
    Value* special = b.CreateOr(by_zero, b.CreateICmpEQ(y, llvm::Constant::getAllOnesValue(y->getType())));
    return b.CreateSelect(special, b.CreateMul(x, y), b.CreateSDiv(x, b.CreateSelect(special, one, y)));
}

Value* integer_op(Builder& b, Op op, DType dtype, Value* x, Value* y) {
    const bool has_sign = is_signed(dtype);
    const auto less = [&](Value* p, Value* q) { return has_sign ? b.CreateICmpSLT(p, q) : b.CreateICmpULT(p, q); };
    switch (op) {
        case Op::Neg: return b.CreateNeg(x);
        case Op::Abs: return b.CreateSelect(less(x, llvm::Constant::getNullValue(x->getType())), b.CreateNeg(x), x);
        case Op::Add: return dtype == DType::Bool ? b.CreateOr(x, y) : b.CreateAdd(x, y);
        case Op::Sub: return b.CreateSub(x, y);
        case Op::Mul: return b.CreateMul(x, y);
        case Op::Div: return integer_quotient(b, has_sign, x, y);
        case Op::And: return b.CreateAnd(x, y);
        case Op::Or: return b.CreateOr(x, y);
        case Op::Xor: return b.CreateXor(x, y);
        case Op::Min: return b.CreateSelect(less(y, x), y, x);
        case Op::Max: return b.CreateSelect(less(x, y), y, x);
        case Op::Less: return less(x, y);
        case Op::Equal: return b.CreateICmpEQ(x, y);
        default: bug("operation {} is not one on integers", static_cast<int>(op));
    }
}

}  // namespace

llvm::Type* register_type(Builder& builder, DType dtype) {
    return dtype == DType::Bool ? builder.getInt1Ty() : memory_type(builder, dtype);
}

llvm::Type* memory_type(Builder& builder, DType dtype) {
    if (bits_of(dtype) < 8) fail("this release cannot compute with {}", name_of(dtype));
    if (dtype == DType::Float32) return builder.getFloatTy();
    if (dtype == DType::Float64) return builder.getDoubleTy();
    return builder.getIntNTy(bits_of(dtype));
}

Value* emit_constant(Builder& builder, DType dtype, Scalar value) {
    llvm::Type* type = register_type(builder, dtype);
    if (!is_float(dtype)) return builder.CreateTrunc(builder.getInt64(std::get<int64_t>(value)), type);
    llvm::Type* real = !is_half(dtype) ? type : dtype == DType::Float16 ? builder.getHalfTy() : builder.getBFloatTy();
    return builder.CreateBitCast(llvm::ConstantFP::get(real, std::get<double>(value)), type);
}

Value* emit_cast(Builder& builder, DType from, DType to, Value* value) {
    if (from == to) return value;
    if (is_half(to)) fail("this release cannot round to {}", name_of(to));
    if (is_half(from)) return emit_cast(builder, DType::Float32, to, widen_half(builder, from, value));
    llvm::Type* type = value->getType()->getWithNewType(register_type(builder, to));
    if (to == DType::Bool) {
        Value* zero = llvm::Constant::getNullValue(value->getType());
        return is_float(from) ? builder.CreateFCmpUNE(value, zero) : builder.CreateICmpNE(value, zero);
    }
    if (is_float(from) && is_float(to)) return builder.CreateFPCast(value, type);
    if (is_float(to)) return is_signed(from) ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
    if (!is_float(from)) return builder.CreateIntCast(value, type, is_signed(from));
    return builder.CreateIntrinsic(type, is_signed(to) ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                                   {value});
}

Value* emit_op(Builder& builder, Op op, DType dtype, std::span<Value* const> operands) {
    if (op == Op::Select) return builder.CreateSelect(operands[0], operands[1], operands[2]);
    return (is_float(dtype) ? float_op : integer_op)(builder, op, dtype, operands.front(), operands.back());
}

}  // namespace Mln
