// Runs a small kernel on numbers that may be expressions of its dimensions.
#pragma once

#include "loop/kernel.hpp"

namespace Mln::Import {

/// A number that depends on dimensions. Only a float has a denominator other than 1.
struct Fraction {
    Index numerator;
    int64_t denominator = 1;
};

using Number = std::variant<Scalar, Fraction>;
using Numbers = std::vector<Number>;

/// The kernel's outputs, given the arguments before them. All are dense. Nothing if a shape or a subscript is not
/// constant, if the kernel would fail or take long, or if a result cannot be expressed. The ranges hold the dimensions
/// of the kernel and of the inputs.
std::optional<std::vector<Numbers>> evaluate_symbolically(const Kernel& kernel, const Ranges& ranges,
                                                          std::vector<Numbers> inputs);

/// Nothing unless the number is whole.
std::optional<Index> as_index(const Number& number);

}  // namespace Mln::Import
