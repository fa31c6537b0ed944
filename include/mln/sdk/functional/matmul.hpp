// Multiplies [..., M, K] by [..., K, N].
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct MatMul {
    static Tensor build(Operations& operations, const Tensor& left, const Tensor& right);
};

}  // namespace Mln::Sdk::Functional
