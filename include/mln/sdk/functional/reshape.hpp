// The same elements in another shape. One extent may be -1, for whatever is left.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Reshape {
    using Options = Shape;
    static Tensor build(Operations& operations, const Tensor& input, const Shape& shape);
};

}  // namespace Mln::Sdk::Functional
