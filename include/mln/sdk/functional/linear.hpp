// Multiplies [..., K] by the transpose of a weight [N, K], and adds a bias [N].
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Linear {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {});
};

}  // namespace Mln::Sdk::Functional
