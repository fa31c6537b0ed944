// What the operator families share. Each family has a file, and families.cpp lists them.
#pragma once

#include "graph/graph.hpp"
#include "graph/lowering.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

using Family = std::vector<Operator>;
using Types = std::vector<TensorType>;

inline constexpr auto optional_operand = OperandSpec::Count::Optional;
inline constexpr bool required = true;

// Each of these throws Error for what it does not accept.

/// Counts a negative axis from the end.
size_t axis_of(int64_t axis, size_t rank);
DType dtype_attribute(const Node& node);
/// The `dtype` attribute, which must name a type of integers.
DType integer_dtype(const Node& node);
/// The `shape` attribute, which must use only declared dimensions. What may be negative is checked on entry.
Shape shape_attribute(Inference& inference, const std::string& name = "shape");
/// The element type that all operands share.
DType common_dtype(const Inference& inference);
DType common_float_dtype(const Inference& inference);
const Shape& ranked(const Inference& inference, size_t operand, size_t rank);
const Shape& ranked_at_least(const Inference& inference, size_t operand, size_t rank);
/// numpy's rule. Only an extent that is literally 1 stretches.
Shape broadcast(Inference& inference, const Shape& a, const Shape& b);

/// What sums of products of the operands are added up in. Floats must all be of one type, which that is. Integers may
/// be mixed: it is the type that they share if that has 32 bits or more, else i64 if one has 64 bits, else i32.
DType accumulator_dtype(const Inference& inference);

/// `shape` with another extent, or subscripts with another subscript, at one axis.
Shape with(Shape shape, size_t axis, Index value);
/// `shape` without its last `count` axes, and with `tail` after it.
Shape replace_tail(Shape shape, size_t count, const Shape& tail = {});

/// A float sum drifts as it grows: by about 5e-5 of its value over this many like terms. Longer sums go in parts.
inline constexpr int64_t longest_sum = 4096;

/// The tensor that `axis` is reduced out of, leaving an extent of 1. `term` gives what to combine for an element.
/// It may add stages.
LazyTensor along(KernelBuilder& kernel, Op op, const LazyTensor& tensor, size_t axis, const ElementFunction& term);

/// Softmax before its division: exp(x - max(x)) along an axis, and the sums of that.
struct Exponentials {
    LazyTensor values, totals;
};
Exponentials exponentials(KernelBuilder& kernel, const LazyTensor& view, size_t axis);

}  // namespace Mln
