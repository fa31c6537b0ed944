// Math functions of f32 and f64 scalars and vectors. They are inline, and call no library on any target. NaN,
// infinities and signed zeros come out as the C library's do. The bounds are in units in the last place, for f32 and
// then for f64, with or without fused multiply-adds.
#pragma once

#include "codegen/term.hpp"

namespace Mln {

// In exponential.cpp. None of them branches.

/// Within 2 and 2.
Term emit_exp(const Term& x);
/// Within 8 and 3.
Term emit_erf(const Term& x);
/// Within 8 and 4.
Term emit_tanh(const Term& x);
/// Within 2 and 2.
Term emit_log(const Term& x);
/// Within 1 and 32. In f64 the error grows with the logarithm of the result.
Term emit_pow(const Term& x, const Term& y);

// In trigonometry.cpp.

/// Within 1 and 4, for all arguments. Those from 2^19 on take a slower way.
Term emit_sin(const Term& x);
Term emit_cos(const Term& x);
/// Within 1 and 4.
Term emit_atan2(const Term& y, const Term& x);

// In rounding.cpp. These are exact.

/// Halves go to the even number.
Term emit_round(const Term& x);
Term emit_floor(const Term& x);
/// C's fmod.
Term emit_remainder(const Term& x, const Term& y);
/// A square root in integers, for a CPU that has no instruction for it.
Term emit_long_root(const Term& x);
/// The bits of the nearest f16 or bf16.
Term emit_narrowed(const Term& x, DType half);
/// The f32 that those bits stand for.
Term emit_widened(const Term& bits, DType half);

}  // namespace Mln
