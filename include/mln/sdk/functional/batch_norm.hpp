// Normalises each channel of [N, C, ...] by stored statistics, then scales and shifts it.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct BatchNorm {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& mean, const Tensor& variance,
                        const Tensor& weight, const Tensor& bias, double epsilon = 1e-5);
};

}  // namespace Mln::Sdk::Functional
