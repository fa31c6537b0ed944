// x times the normal distribution function of x.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct GELU {
    using Options = GeluOptions;
    static Tensor build(Operations& operations, const Tensor& x, const Options& options = {});
};

}  // namespace Mln::Sdk::Functional
