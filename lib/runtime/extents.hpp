// Shapes whose extents are all known.
#pragma once

#include "support/index.hpp"

namespace Mln {

using Extents = std::vector<int64_t>;
/// Dimensions' values, by name.
using DimensionValues = std::map<std::string, int64_t>;

/// Throws Error if an extent is negative or the size overflows.
size_t byte_count(DType dtype, const Extents& shape);

/// As in "f32 [1, 3, 224, 224]".
std::string type_text(DType dtype, const Extents& shape);

Extents extents_of(const Shape& shape, const DimensionValues& values);

}  // namespace Mln
