// Takes the types half and bfloat out of a function.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "codegen/cuda/retarget_steps.hpp"
#include "codegen/math.hpp"

namespace Mln {
namespace {

bool is_half(const llvm::Type* type) {
    return type->getScalarType()->is16bitFPTy();
}

DType dtype_of(const llvm::Type* half) {
    return half->getScalarType()->isHalfTy() ? DType::Float16 : DType::BFloat16;
}

llvm::Type* bits_type(llvm::Type* half) {
    return half->getWithNewType(llvm::Type::getInt16Ty(half->getContext()));
}

llvm::Type* double_type(llvm::Type* half) {
    return half->getWithNewType(llvm::Type::getDoubleTy(half->getContext()));
}

bool computes_with_halves(const llvm::Instruction& instruction) {
    const bool computes =
        llvm::isa<llvm::UnaryOperator, llvm::BinaryOperator, llvm::CmpInst, llvm::CastInst, llvm::IntrinsicInst>(
            instruction) &&
        !llvm::isa<llvm::BitCastInst>(instruction);
    return computes &&
           (is_half(instruction.getType()) ||
            llvm::any_of(instruction.operands(), [](const llvm::Use& use) { return is_half(use->getType()); }));
}

llvm::Value* widened(Builder& builder, llvm::Value* half, llvm::Type* type) {
    const Term bits(builder, builder.CreateBitCast(half, bits_type(half->getType())));
    return builder.CreateFPCast(emit_widened(bits, dtype_of(half->getType())).value(), type);
}

llvm::Value* narrowed(Builder& builder, llvm::Value* real, llvm::Type* half) {
    return builder.CreateBitCast(emit_narrowed({builder, real}, dtype_of(half)).value(), half);
}

/// A double has so many more digits that rounding its result again gives what the operation in halves would.
llvm::Value* computed_in_doubles(Builder& builder, llvm::Instruction& instruction) {
    llvm::Type* type = instruction.getType();
    llvm::Type* wide_type = is_half(type) ? double_type(type) : type;
    auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    std::vector<llvm::Value*> operands;
    for (llvm::Value* operand : intrinsic ? intrinsic->args() : instruction.operands())
        operands.push_back(is_half(operand->getType()) ? widened(builder, operand, double_type(operand->getType()))
                                                       : operand);

    llvm::Value* result = nullptr;
    if (intrinsic) {
        result = builder.CreateIntrinsic(wide_type, intrinsic->getIntrinsicID(), operands);
    } else {
        llvm::Instruction* copy = instruction.clone();
        for (unsigned i = 0; i < operands.size(); ++i) copy->setOperand(i, operands[i]);
        copy->mutateType(wide_type);
        result = builder.Insert(copy);
    }
    return is_half(type) ? narrowed(builder, result, type) : result;
}

llvm::Value* computed_without_halves(Builder& builder, llvm::Instruction& instruction) {
    if (llvm::isa<llvm::FPExtInst>(instruction))
        return widened(builder, instruction.getOperand(0), instruction.getType());
    if (llvm::isa<llvm::FPTruncInst>(instruction))
        return narrowed(builder, instruction.getOperand(0), instruction.getType());
    return computed_in_doubles(builder, instruction);
}

/// For an instruction that only moves values, such as a load, a phi or a shuffle.
void move_bits_instead(llvm::Instruction& instruction) {
    for (llvm::Use& operand : instruction.operands())
        if (auto* constant = llvm::dyn_cast<llvm::Constant>(operand); constant && is_half(constant->getType()))
            operand.set(llvm::ConstantExpr::getBitCast(constant, bits_type(constant->getType())));
    if (!is_half(instruction.getType())) return;
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.copyFastMathFlags(llvm::FastMathFlags());
    instruction.mutateType(bits_type(instruction.getType()));
}

}  // namespace

void replace_halves(llvm::Function& function) {
    for (llvm::Instruction* instruction : instructions_of(function)) {
        if (!computes_with_halves(*instruction)) continue;
        Builder builder(instruction);
        instruction->replaceAllUsesWith(computed_without_halves(builder, *instruction));
        instruction->eraseFromParent();
    }
    for (llvm::Instruction* instruction : instructions_of(function)) move_bits_instead(*instruction);
}

}  // namespace Mln
