// What the rules of many families share: inputs, axes, parts and precision.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// The input, which must have that many axes.
Tensor ranked_input(const Call& call, size_t position, int64_t rank);
/// As Call::extents, but elements may come from data if the model bounds them. They must then be at least `least`.
Shape bounded_extents(const Call& call, size_t position, int64_t least = 0);
/// The limits of a rule that takes its sizes so.
inline constexpr const char* sizes_need_bounds = "A size that comes from data needs a bound in the model.";

/// The axes from `first` to the last.
Integers axes_from(const Tensor& x, int64_t first = 0);
/// Distinct axes, counted from the front. An empty list stands for all.
Integers listed_axes(const Tensor& x, Integers axes);
/// The most that the extent of an axis can be.
int64_t longest(const Tensor& x, int64_t axis);

/// One position of an axis, without that axis.
Tensor at_position(const Tensor& x, int64_t axis, int64_t position);
/// Consecutive stretches of an axis, which they must fill.
Tensors parts_along(const Tensor& x, int64_t axis, const Shape& sizes);
/// The terms, of which there must be some, under a binary opcode from left to right.
Tensor combined(Opcode opcode, const Tensors& terms);

/// f16 and bf16 as f32, so that a formula of several nodes rounds only at its end.
Tensor widened(const Tensor& x);

/// An activation that ONNX Runtime has fused into a layer, by its operator's name. An empty name is none.
Tensor activated(const Tensor& x, const std::string& name, const std::vector<double>& parameters);

}  // namespace Mln::Onnx
