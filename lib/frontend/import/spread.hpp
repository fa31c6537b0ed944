// Bounds on the values in a tensor, whatever the data and the dimensions are.
#pragma once

#include "frontend/import/tensor.hpp"

namespace Mln::Import {

/// Both ends are included, and either may be infinite.
struct Spread {
    double least, most;
};

/// Follows the ways in which models count, scale and limit things, such as the sum of a mask.
Spread spread_of(const Tensor& tensor);

}  // namespace Mln::Import
