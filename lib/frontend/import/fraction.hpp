// The loop IR's arithmetic on numbers that depend on dimensions.
#pragma once

#include "frontend/import/symbolic.hpp"

namespace Mln::Import {

/// A constant if it is one.
Number simplified(const Fraction& fraction, DType dtype, const Ranges& ranges);

/// For any Op from Cast on. Throws Error unless the result is exactly what compiled code would give.
Number calculate(const Expr& expr, std::span<const Number> operands, const Ranges& ranges);

}  // namespace Mln::Import
