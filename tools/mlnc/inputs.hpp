// Where `mlnc run` and `mlnc bench` get a model's inputs.
#pragma once

#include "runtime/binding.hpp"

namespace Mln {

/// Each argument is NAME=FILE, or a FILE for the first input that has none yet. The result is in the model's order.
std::vector<Runtime::Tensor> read_inputs(const Metadata::Entrypoint& entry, std::span<const std::string> arguments);

/// Each argument is NAME=N. The other dimensions get their smallest values.
DimensionValues choose_dimensions(std::span<const Dimension> dimensions, std::span<const std::string> arguments);

/// Floats are pseudo-random between -1 and 1, and the same on every machine. Integers and bools are all `integer`.
std::vector<Runtime::Tensor> seeded_inputs(const Metadata::Entrypoint& entry, const DimensionValues& dimensions,
                                           uint8_t integer);

std::vector<Runtime::TensorView> views_of(std::span<const Runtime::Tensor> tensors);

}  // namespace Mln
