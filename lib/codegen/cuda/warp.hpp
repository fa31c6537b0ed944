// The PTX instructions that threads carry out together.
#pragma once

#include <array>

#include "codegen/scalar_ops.hpp"

namespace Mln {

void emit_block_barrier(Builder& builder);

/// The value that the lane has whose number differs from this one's in the bits of `distance`.
llvm::Value* emit_exchange(Builder& builder, llvm::Value* value, unsigned distance);

/// Starts copying 4, 8 or 16 bytes from global to shared memory, or filling them with zeros unless `reads`.
void emit_async_copy(Builder& builder, llvm::Value* to, llvm::Value* from, int64_t bytes, llvm::Value* reads);
/// Closes the group of the copies that this thread has started since the last.
void emit_commit(Builder& builder);
/// Waits until no more than the latest `pending` groups are under way.
void emit_wait(Builder& builder, int64_t pending);

/// Four registers of two 16-bit floats each.
using FourMatrices = std::array<llvm::Value*, 4>;

/// Loads four 8 x 8 matrices. Lane 8 * m + r gives the address of row r of matrix m.
FourMatrices emit_load_matrices(Builder& builder, llvm::Value* row, bool transposed);

/// Adds a 16 x 16 matrix times a 16 x 8 one to four f32 sums in each lane. `left` has the upper and the lower rows of
/// the first half of the depth, then of the second. `right` has the two halves of the depth.
std::array<llvm::Value*, 4> emit_multiply_add(Builder& builder, int64_t architecture, DType dtype,
                                              const FourMatrices& left, std::array<llvm::Value*, 2> right,
                                              std::array<llvm::Value*, 4> sums);

}  // namespace Mln
