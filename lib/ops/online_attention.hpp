// The lowering of attention that never holds all scores.
#pragma once

#include "ops/families.hpp"

namespace Mln {

/// Makes a score of the product of a query and a key. The subscripts are those of the score.
using ScoreRule = std::function<Expr(KernelBuilder&, const Expr& product, const Shape& at)>;

std::vector<LazyTensor> lower_online_attention(Lowering& lowering, const ScoreRule& score);

}  // namespace Mln
