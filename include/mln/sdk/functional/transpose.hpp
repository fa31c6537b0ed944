// Swaps two axes.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Transpose {
    static Tensor build(Operations& operations, const Tensor& input, int64_t first, int64_t second);
};

}  // namespace Mln::Sdk::Functional
