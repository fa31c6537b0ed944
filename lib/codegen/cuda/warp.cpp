#include "codegen/cuda/warp.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

namespace Mln {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

std::array<Value*, 4> four_of(Builder& builder, Value* results) {
    return {builder.CreateExtractValue(results, 0), builder.CreateExtractValue(results, 1),
            builder.CreateExtractValue(results, 2), builder.CreateExtractValue(results, 3)};
}

std::array<Value*, 4> multiply_add(Builder& builder, Intrinsic::ID instruction, DType dtype,
                                   std::vector<Value*> operands, const std::array<Value*, 4>& sums) {
    if (dtype == DType::Float16)
        for (Value*& pair : operands)
            pair = builder.CreateBitCast(pair, llvm::FixedVectorType::get(builder.getHalfTy(), 2));
    operands.insert(operands.end(), sums.begin(), sums.end());
    llvm::CallInst* product = builder.CreateIntrinsic(instruction, {}, operands);
    product->setConvergent();  // LLVM declares it as plain arithmetic, which may be copied into a divergent branch.
    return four_of(builder, product);
}

}  // namespace

void emit_block_barrier(Builder& builder) {
    builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {}, {builder.getInt32(0)});
}

Value* emit_exchange(Builder& builder, Value* value, unsigned distance) {
    const unsigned bits = value->getType()->getScalarSizeInBits();
    llvm::IntegerType *exact = builder.getIntNTy(bits), *word = builder.getInt32Ty();
    Value *all = builder.CreateBitCast(value, exact), *result = llvm::ConstantInt::get(exact, 0);
    for (unsigned shift = 0; shift < bits; shift += 32) {
        Value *every_lane = builder.getInt32(~0U), *last_lane = builder.getInt32(31);
        Value* part =
            builder.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_bfly_i32, {},
                                    {every_lane, builder.CreateZExtOrTrunc(builder.CreateLShr(all, shift), word),
                                     builder.getInt32(distance), last_lane});
        result = builder.CreateOr(result, builder.CreateShl(builder.CreateZExtOrTrunc(part, exact), shift));
    }
    return builder.CreateBitCast(result, value->getType());
}

void emit_async_copy(Builder& builder, Value* to, Value* from, int64_t bytes, Value* reads) {
    const Intrinsic::ID instruction = bytes == 16  ? Intrinsic::nvvm_cp_async_cg_shared_global_16_s
                                      : bytes == 8 ? Intrinsic::nvvm_cp_async_ca_shared_global_8_s
                                                   : Intrinsic::nvvm_cp_async_ca_shared_global_4_s;
    builder.CreateIntrinsic(instruction, {},
                            {to, from, builder.CreateSelect(reads, builder.getInt32(bytes), builder.getInt32(0))});
}

void emit_commit(Builder& builder) {
    builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
}

void emit_wait(Builder& builder, int64_t pending) {
    builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group, {}, {builder.getInt32(pending)});
}

FourMatrices emit_load_matrices(Builder& builder, Value* row, bool transposed) {
    const Intrinsic::ID instruction = transposed ? Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                                                 : Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16;
    return four_of(builder, builder.CreateIntrinsic(instruction, {row->getType()}, {row}));
}

std::array<Value*, 4> emit_multiply_add(Builder& builder, int64_t architecture, DType dtype, const FourMatrices& left,
                                        std::array<Value*, 2> right, std::array<Value*, 4> sums) {
    if (architecture >= 80)
        return multiply_add(builder,
                            dtype == DType::Float16 ? Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32
                                                    : Intrinsic::nvvm_mma_m16n8k16_row_col_bf16,
                            dtype, {left[0], left[1], left[2], left[3], right[0], right[1]}, sums);
    for (const size_t half : {0, 1})
        sums = multiply_add(builder, Intrinsic::nvvm_mma_m16n8k8_row_col_f32_f32, dtype,
                            {left[2 * half], left[2 * half + 1], right[half]}, sums);
    return sums;
}

}  // namespace Mln
