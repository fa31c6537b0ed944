// The square root of x.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Sqrt {
    static Tensor build(Operations& operations, const Tensor& x);
};

}  // namespace Mln::Sdk::Functional
