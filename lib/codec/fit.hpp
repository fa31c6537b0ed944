// Chooses the scales and codes that come nearest to a row of weights.
#pragma once

#include <span>

#include "codec/block_format.hpp"

namespace Mln {

/// The row must be whole blocks. Values that are too large for the format give scales that are not finite.
RowCodes fit(const BlockFormat& format, std::span<const float> values);

}  // namespace Mln
