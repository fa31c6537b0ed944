// The loop IR's operations as LLVM instructions. Each works on scalars and on vectors alike.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "loop/expr.hpp"

namespace Mln {

using Builder = llvm::IRBuilder<>;

/// The target of the function that is being emitted.
const llvm::Triple& triple_of(const Builder& builder);
/// Whether the function that is being emitted may use this extension, by LLVM's name.
bool has_feature(const Builder& builder, std::string_view feature);

/// The type in registers. A 16-bit float is its bits, and is widened for each operation.
llvm::Type* register_type(Builder& builder, DType dtype);
/// The same, but a bool takes a byte.
llvm::Type* memory_type(Builder& builder, DType dtype);

llvm::Value* emit_constant(Builder& builder, DType dtype, Scalar value);
llvm::Value* emit_cast(Builder& builder, DType from, DType to, llvm::Value* value);
llvm::Value* emit_bitcast(Builder& builder, DType from, DType to, llvm::Value* value);
/// Any Op from Neg on. The operands have equal widths, and the last has the type `dtype`.
llvm::Value* emit_op(Builder& builder, Op op, DType dtype, std::span<llvm::Value* const> operands);

}  // namespace Mln
