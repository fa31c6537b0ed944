// x / max(length of x, epsilon) along the last axis.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct L2Normalize {
    static Tensor build(Operations& operations, const Tensor& input, double epsilon = 1e-12);
};

}  // namespace Mln::Sdk::Functional
