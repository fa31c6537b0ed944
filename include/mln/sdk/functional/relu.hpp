// max(x, 0).
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct ReLU {
    static Tensor build(Operations& operations, const Tensor& x);
};

}  // namespace Mln::Sdk::Functional
