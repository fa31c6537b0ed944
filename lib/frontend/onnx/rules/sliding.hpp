// What the rules for convolutions and pools share. ONNX has channels first, and the opcodes have them last.
#pragma once

#include "frontend/onnx/rule.hpp"
#include "ops/window.hpp"

namespace Mln::Onnx {

/// Throws Error unless the tensor has a batch, channels and at least one spatial axis.
Tensor channels_last(const Tensor& image);
Tensor channels_first(const Tensor& image);
/// The axes after the first two.
Shape space_of(const Tensor& image);

/// An attribute of `count` integers, none below `least`, which is also what each is if it is left out.
Integers list_attribute(const Call& call, const std::string& name, size_t count, int64_t least);
/// NOTSET, VALID, SAME_UPPER or SAME_LOWER.
std::string auto_pad_of(const Call& call);
/// From the attributes strides, dilations, pads and auto_pad. `space` has the extents that it slides over.
Window window_of(const Call& call, const Shape& size, const Shape& space);
/// The window of a convolution, whose filter must fit the image and the attributes. Both have their channels last.
Window filter_window(const Call& call, const Tensor& image, const Tensor& filter);
/// The strides, dilations and padding, as the opcodes take them.
Attributes attributes_of(const Window& window);
/// The window along one axis, as the second of two.
Window along(const Window& window, size_t axis);

}  // namespace Mln::Onnx
