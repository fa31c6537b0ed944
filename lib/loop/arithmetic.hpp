// What each operation of the loop IR gives for known operands.
#pragma once

#include "loop/expr.hpp"

namespace Mln {

/// For any Op from Cast on, but Select. One that takes a single operand ignores `b`.
Scalar calculate(const Expr& expr, const Scalar& a, const Scalar& b);

/// Between a value and how memory holds it, in the low bits.
uint64_t to_bits(const Scalar& value, DType dtype);
Scalar from_bits(uint64_t bits, DType dtype);

}  // namespace Mln
