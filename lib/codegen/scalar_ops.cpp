#include "codegen/scalar_ops.hpp"

#include <llvm/IR/Module.h>

#include "codegen/math.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using llvm::Value;

bool is_half(DType dtype) {
    return is_float(dtype) && bits_of(dtype) == 16;
}

/// Every GPU has instructions between f32 and the 16-bit floats. A CPU's only widen here, which is what the inner loop
/// of a product does; narrowing by hand gives NaN the same bits on all machines. Null where there is none.
Value* convert_natively(Builder& b, DType from, DType to, Value* value) {
    const bool on_gpu = triple_of(b).isNVPTX();
    const auto as = [&](llvm::Type* element) { return value->getType()->getWithNewType(element); };
    if (from == DType::Float16 && to == DType::Float32 && (on_gpu || has_feature(b, "f16c")))
        return b.CreateFPExt(b.CreateBitCast(value, as(b.getHalfTy())), as(b.getFloatTy()));
    if (!on_gpu || from != DType::Float32 || !is_half(to)) return nullptr;
    // Without flags, so that a rounding cannot be contracted away.
    Value* narrow = b.Insert(llvm::CastInst::Create(llvm::Instruction::FPTrunc, value,
                                                    as(to == DType::Float16 ? b.getHalfTy() : b.getBFloatTy())));
    return b.CreateBitCast(narrow, as(b.getInt16Ty()));
}

/// `beats` is false if either is NaN, which leaves x. So only a NaN in y needs a test, and a constant y needs none.
Value* float_extremum(Builder& b, Value* beats, Value* x, Value* y) {
    return b.CreateSelect(b.CreateFCmpUNO(y, y), y, b.CreateSelect(beats, y, x));
}

/// A Cortex-M has the instruction at most for f32, and LLVM would call the C library.
Term square_root(const Term& x) {
    Builder& b = x.builder();
    const bool is_thumb = triple_of(b).isThumb();
    if (is_thumb && (x.is_double() || has_feature(b, "soft-float"))) return emit_long_root(x);
    return x.wrap(b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x.value()));
}

Value* float_op(Builder& b, Op op, Value* x, Value* y) {
    switch (op) {
        case Op::Neg: return b.CreateFNeg(x);
        case Op::Abs: return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
        case Op::Sqrt: return square_root({b, x}).value();
        case Op::Exp: return emit_exp({b, x}).value();
        case Op::Erf: return emit_erf({b, x}).value();
        case Op::Tanh: return emit_tanh({b, x}).value();
        case Op::Log: return emit_log({b, x}).value();
        case Op::Sin: return emit_sin({b, x}).value();
        case Op::Cos: return emit_cos({b, x}).value();
        case Op::Floor: return emit_floor({b, x}).value();
        case Op::Round: return emit_round({b, x}).value();
        case Op::Add: return b.CreateFAdd(x, y);
        case Op::Sub: return b.CreateFSub(x, y);
        case Op::Mul: return b.CreateFMul(x, y);
        case Op::Div: return b.CreateFDiv(x, y);
        case Op::Rem: return emit_remainder({b, x}, {b, y}).value();
        case Op::Pow: return emit_pow({b, x}, {b, y}).value();
        case Op::Atan2: return emit_atan2({b, x}, {b, y}).value();
        case Op::Min: return float_extremum(b, b.CreateFCmpOLT(y, x), x, y);
        case Op::Max: return float_extremum(b, b.CreateFCmpOGT(y, x), x, y);
        case Op::Less: return b.CreateFCmpOLT(x, y);
        case Op::Equal: return b.CreateFCmpOEQ(x, y);
        default: bug("operation {} is not one on floats", static_cast<int>(op));
    }
}

/// Computes in f32, which has enough digits that rounding twice does no harm to + - * / and sqrt.
Value* half_op(Builder& b, Op op, DType dtype, Value* x, Value* y) {
    Value* left = emit_cast(b, dtype, DType::Float32, x);
    Value* result = float_op(b, op, left, emit_cast(b, dtype, DType::Float32, y));
    return op == Op::Less || op == Op::Equal ? result : emit_cast(b, DType::Float32, dtype, result);
}

/// The divisors that would trap, 0 and -1, never reach the instruction.
Value* integer_quotient(Builder& b, bool has_sign, Value* x, Value* y) {
    Value *zero = llvm::Constant::getNullValue(y->getType()), *one = llvm::ConstantInt::get(y->getType(), 1);
    Value* by_zero = b.CreateICmpEQ(y, zero);
    if (!has_sign) return b.CreateSelect(by_zero, zero, b.CreateUDiv(x, b.CreateSelect(by_zero, one, y)));
    Value* special = b.CreateOr(by_zero, b.CreateICmpEQ(y, llvm::Constant::getAllOnesValue(y->getType())));
    return b.CreateSelect(special, b.CreateMul(x, y), b.CreateSDiv(x, b.CreateSelect(special, one, y)));
}

Value* integer_remainder(Builder& b, bool has_sign, Value* x, Value* y) {
    Value* rest = b.CreateSub(x, b.CreateMul(y, integer_quotient(b, has_sign, x, y)));
    return b.CreateSelect(b.CreateIsNull(y), y, rest);
}

/// LLVM leaves the result open for a count that reaches the width.
Value* shifted(Builder& b, Op op, bool has_sign, Value* x, Value* count) {
    Value* most = llvm::ConstantInt::get(x->getType(), x->getType()->getScalarSizeInBits() - 1);
    Value* too_far = b.CreateICmpUGT(count, most);
    if (op == Op::ShiftRight && has_sign) return b.CreateAShr(x, b.CreateSelect(too_far, most, count));
    return b.CreateSelect(too_far, llvm::Constant::getNullValue(x->getType()),
                          op == Op::ShiftLeft ? b.CreateShl(x, count) : b.CreateLShr(x, count));
}

/// For integers of up to 16 bits, whose bounds every float holds. LLVM's saturating cast takes vectors apart.
Value* saturate_narrow(const Term& x, DType to) {
    const auto bound = [](const Expr& limit) { return std::get<int64_t>(limit.constant); };
    const Term clamped = x.unless(x.is_nan(), 0).at_least(bound(lowest(to))).at_most(bound(highest(to)));
    Value* whole = x.builder().CreateFPToSI(clamped.value(), x.type()->getWithNewType(x.builder().getInt32Ty()));
    return x.wrap(whole).as_integer(bits_of(to)).value();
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
        case Op::Rem: return integer_remainder(b, has_sign, x, y);
        case Op::And: return b.CreateAnd(x, y);
        case Op::Or: return b.CreateOr(x, y);
        case Op::Xor: return b.CreateXor(x, y);
        case Op::ShiftLeft:
        case Op::ShiftRight: return shifted(b, op, has_sign, x, y);
        case Op::Min: return b.CreateSelect(less(y, x), y, x);
        case Op::Max: return b.CreateSelect(less(x, y), y, x);
        case Op::Less: return less(x, y);
        case Op::Equal: return b.CreateICmpEQ(x, y);
        default: bug("operation {} is not one on integers", static_cast<int>(op));
    }
}

}  // namespace

const llvm::Triple& triple_of(const Builder& builder) {
    return builder.GetInsertBlock()->getModule()->getTargetTriple();
}

bool has_feature(const Builder& builder, std::string_view feature) {
    const llvm::Attribute features = builder.GetInsertBlock()->getParent()->getFnAttribute("target-features");
    return (features.getValueAsString().str() + ",").find(fmt::format("+{},", feature)) != std::string::npos;
}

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
    if (Value* converted = convert_natively(builder, from, to, value)) return converted;
    if (is_half(from)) return emit_cast(builder, DType::Float32, to, emit_widened({builder, value}, from).value());
    if (is_half(to)) {
        const DType exact = from == DType::Float32 || bits_of(from) <= 16 ? DType::Float32 : DType::Float64;
        return emit_narrowed({builder, emit_cast(builder, from, exact, value)}, to).value();
    }
    llvm::Type* type = value->getType()->getWithNewType(register_type(builder, to));
    if (to == DType::Bool) {
        Value* zero = llvm::Constant::getNullValue(value->getType());
        return is_float(from) ? builder.CreateFCmpUNE(value, zero) : builder.CreateICmpNE(value, zero);
    }
    if (is_float(from) && is_float(to)) return builder.CreateFPCast(value, type);
    if (is_float(to)) return is_signed(from) ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
    if (!is_float(from)) return builder.CreateIntCast(value, type, is_signed(from));
    if (bits_of(to) <= 16) return saturate_narrow({builder, value}, to);
    return builder.CreateIntrinsic(type, is_signed(to) ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                                   {value});
}

Value* emit_bitcast(Builder& builder, DType from, DType to, Value* value) {
    if (from == DType::Bool || to == DType::Bool) return emit_cast(builder, from, to, value);
    return builder.CreateBitCast(value, value->getType()->getWithNewType(register_type(builder, to)));
}

Value* emit_op(Builder& builder, Op op, DType dtype, std::span<Value* const> operands) {
    if (op == Op::Select) return builder.CreateSelect(operands[0], operands[1], operands[2]);
    Value *x = operands.front(), *y = operands.back();
    if (is_half(dtype)) return half_op(builder, op, dtype, x, y);
    return is_float(dtype) ? float_op(builder, op, x, y) : integer_op(builder, op, dtype, x, y);
}

}  // namespace Mln
