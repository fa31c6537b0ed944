// 1 / (1 + exp(-x)).
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Sigmoid {
    static Tensor build(Operations& operations, const Tensor& x);
};

}  // namespace Mln::Sdk::Functional
