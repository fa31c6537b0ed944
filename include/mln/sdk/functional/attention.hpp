// softmax(scale * query * key^T + mask) * value, on [..., S, D]. The scale is 1 / sqrt(D) unless given.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Attention {
    static Tensor build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const std::optional<Tensor>& mask = {}, std::optional<double> scale = {});
};

}  // namespace Mln::Sdk::Functional
