// `length` positions of one axis, as torch.narrow. A negative number as `start` counts from the end.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Slice {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis, const Extent& start,
                        const Extent& length);
};

}  // namespace Mln::Sdk::Functional
