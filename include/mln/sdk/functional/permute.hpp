// Reorders axes: axis i of the result is axis order[i] of the input.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Permute {
    using Options = std::vector<int64_t>;
    static Tensor build(Operations& operations, const Tensor& input, const Options& order);
};

}  // namespace Mln::Sdk::Functional
