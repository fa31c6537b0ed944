// The rounded upper half of a product of i32, which is the core of RESCALE. Written as it stands, in lanes of 64 bits,
// it would spend most of its time moving lanes.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

/// i32((i64(value) * i64(multiplier) + 2^30) >> 31)
struct HighProduct {
    const Expr *value, *multiplier;
};

std::optional<HighProduct> match_high_product(const Expr& expr);

/// Whether the CPU has a better way for vectors than the formula's own.
bool has_high_product(const Builder& builder, const HighProduct& product);
/// Takes vectors of the two factors.
llvm::Value* emit_high_product(Builder& builder, const HighProduct& product, llvm::Value* value,
                               llvm::Value* multiplier);

}  // namespace Mln
