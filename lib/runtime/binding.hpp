// Checks a call's inputs against an entrypoint, and works the dimensions out from their shapes.
#pragma once

#include <mln/runtime/tensor.hpp>

#include "artifact/metadata.hpp"
#include "runtime/extents.hpp"

namespace Mln {

/// Checks the number of inputs, and each one's type, rank, size and alignment. Allocates nothing unless it throws.
void check_inputs(const Metadata::Entrypoint& entry, std::span<const Runtime::TensorView> inputs);

void check_output_count(const Metadata::Entrypoint& entry, size_t count);

/// A value for every dimension, at which the checked `inputs` have the entrypoint's shapes. Throws Error if none
/// exists.
DimensionValues bind_dimensions(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry,
                                std::span<const Runtime::TensorView> inputs);

/// The model's own outputs, without those that are the values of found dimensions.
std::span<const Metadata::Port> results_of(const Metadata::Entrypoint& entry);
bool any_uses(std::span<const Metadata::Port> ports, const std::string& dimension);

bool allows(const Dimension& dimension, int64_t value);
/// The smallest value that the dimension allows, other than 0 if there is a choice.
int64_t smallest_value(const Dimension& dimension);

/// One line for each input, as in `input 0 is "image", f32 [batch, 8, 8]`.
std::vector<std::string> describe_inputs(const Metadata::Entrypoint& entry);

}  // namespace Mln
