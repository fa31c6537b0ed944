// A product in i32 of two integers that fit 16 bits, as in a depthwise convolution. x86 multiplies 16 bits faster than
// 32, and with VNNI adds the product in the same instruction. LLVM sees that only if both casts are close by.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

/// Whether the expression is i32(a) * i32(b) of such integers, and the CPU has the instruction for that many lanes.
bool is_word_product(const Builder& builder, const Expr& expr, unsigned lanes);
/// Takes vectors of the two factors, in i32.
llvm::Value* emit_word_product(Builder& builder, const Expr& product, llvm::Value* left, llvm::Value* right);

}  // namespace Mln
