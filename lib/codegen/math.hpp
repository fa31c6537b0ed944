// exp, erf and tanh of f32 scalars and vectors, inline and without branches. NaN, infinities and signed zeros come out
// as the C library's do. The bounds are in units in the last place, with or without fused multiply-adds.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

/// Within 2.
llvm::Value* emit_exp(Builder& builder, llvm::Value* x);
/// Within 8.
llvm::Value* emit_erf(Builder& builder, llvm::Value* x);
/// Within 8.
llvm::Value* emit_tanh(Builder& builder, llvm::Value* x);

}  // namespace Mln
