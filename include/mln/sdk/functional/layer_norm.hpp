// Gives the last axis mean 0 and variance 1, then scales and shifts it.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct LayerNorm {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, double epsilon = 1e-5);
};

}  // namespace Mln::Sdk::Functional
