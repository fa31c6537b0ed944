// How much arithmetic a kernel does, and how much memory it touches.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// Float operations in one call of a kernel as lowering leaves it, in terms of its dimensions. A multiply-add is two,
/// also in integers, exp and its like are one, and a branch is its dearer arm. Decoding a product's weights is none.
Index float_operations(const Kernel& kernel);

/// Those of them that are the multiply-adds of sums of products.
Index product_operations(const Kernel& kernel);

/// The least traffic to memory in one call: each argument once, or as much of it as the accesses can reach, as in a
/// lookup in a table. Temporaries are taken to stay in the cache.
Index bytes_moved(const Kernel& kernel);

}  // namespace Mln
