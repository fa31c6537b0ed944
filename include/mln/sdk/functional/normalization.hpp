// Operations that scale each element by statistics of its neighbours.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct LogSoftmax {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis = -1);
};

/// Over the last axis.
struct RMSNorm {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, double epsilon = 1e-5);
};

}  // namespace Mln::Sdk::Functional
