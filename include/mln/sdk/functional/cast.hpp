// The same numbers in another dtype.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Cast {
    static Tensor build(Operations& operations, const Tensor& input, DType dtype);
};

}  // namespace Mln::Sdk::Functional
