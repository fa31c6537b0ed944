// The largest element over some axes.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct ReduceMax {
    using Options = ReductionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options = {});
};

}  // namespace Mln::Sdk::Functional
