// The end of QUANTIZE: rounding, adding the zero point and saturating. Clamping first leaves a number so small that one
// addition both rounds it and makes it an integer.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

/// dtype(round(steps) + f32(zero_point)), for a type of up to 16 bits and a literal zero point.
struct NearestCode {
    DType dtype;
    const Expr* steps;
    int64_t zero_point;
};

std::optional<NearestCode> match_nearest_code(const Expr& expr);
llvm::Value* emit_nearest_code(Builder& builder, const NearestCode& code, llvm::Value* steps);

}  // namespace Mln
