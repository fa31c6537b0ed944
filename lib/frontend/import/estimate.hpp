// What can be said in advance about integers that come from data, so that they may still decide shapes.
#pragma once

#include "frontend/import/builder.hpp"

namespace Mln::Import {

struct Estimate {
    std::optional<Index> exact;  ///< The data plays no part in it, or cancels, as in (position + n) - position.
    std::optional<int64_t> least, most;
};

/// One for each element of a short tensor of integers, in row-major order.
std::vector<Estimate> estimate(const Tensor& integers);

/// The element at a row-major position, as an i64 scalar.
Tensor element_of(const Tensor& integers, int64_t position);

/// The elements as extents. Each that depends on data becomes a found dimension, for which a value below `least` is an
/// error when the model runs. Nothing if one has no bound.
std::optional<Shape> find_extents(const Tensor& integers, int64_t least = 0);

/// Whether the tensor is a short list of integers, as a shape is.
bool may_hold_extents(const Tensor& tensor);
/// The same values, as ones that may decide shapes. Each that is not known in advance becomes a found dimension, for
/// which a value outside least..most is an error when the model runs.
Tensor found_within(const Tensor& integers, int64_t least, int64_t most);

}  // namespace Mln::Import
