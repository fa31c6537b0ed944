// The constant tensors of a file, as values of the graph.
#pragma once

#include "frontend/circle/rule.hpp"

namespace Mln::Circle {

bool is_constant(const TensorEntry& tensor);

/// The dense values or codes of a constant. Those that need no unpacking stay in the mapped file.
Tensor load_constant(Builder& builder, const File& file, const TensorEntry& tensor);

Tensor dequantize_blocks(const Call& call, const Tensor& codes, const Blocks& blocks);

}  // namespace Mln::Circle
