// The largest element of each window of [N, C, H, W].
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct MaxPool2D {
    using Options = PoolOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options);
};

}  // namespace Mln::Sdk::Functional
