// min(max(x, 0), 6).
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct ReLU6 {
    static Tensor build(Operations& operations, const Tensor& x);
};

}  // namespace Mln::Sdk::Functional
