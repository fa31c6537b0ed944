// How much arithmetic a kernel does.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// Float operations in one call of a kernel as lowering leaves it, in terms of its dimensions. A multiply-add is two,
/// also in integers, exp and its like are one, and a branch is its dearer arm. Decoding a product's weights is none.
Index float_operations(const Kernel& kernel);

}  // namespace Mln
