// The lowering of causal attention that suits a CPU and a KV cache.
#pragma once

#include "ops/families.hpp"

namespace Mln {

/// Keys and values are read row by row as they lie, once for all the queries of a tile, and never copied as a whole.
std::vector<LazyTensor> lower_streamed_attention(Lowering& lowering, const Expr& scale);

}  // namespace Mln
