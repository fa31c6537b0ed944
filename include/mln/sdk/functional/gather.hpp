// The input's entries at `indices` along one axis. An index that is negative or too large fails the call.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Gather {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& indices, int64_t axis = 0);
};

}  // namespace Mln::Sdk::Functional
