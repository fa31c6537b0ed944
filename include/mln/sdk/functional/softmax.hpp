// exp(x) / sum(exp(x)) along one axis.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Softmax {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis = -1);
};

}  // namespace Mln::Sdk::Functional
