// The lowering of a matrix product that gives a third of its multiplications to the adders.
#pragma once

#include "ops/families.hpp"

namespace Mln {

/// A row goes in groups of three runs. The first two pair up, and the third is multiplied as usual.
inline constexpr int64_t paired_run = 16, paired_group = 3 * paired_run;
/// So many rows lie group by group, so that a register tile of that height reads one stream.
inline constexpr int64_t paired_rows = 6;
/// Rows and weights are divided by no less, so that the reciprocal is finite.
inline constexpr double least_paired_size = 1e-37;

bool is_paired(const Node& node);

/// The operands are the input, the weights' first runs, each column's sum of first times second runs, and the second
/// and third runs. Runs are [columns, groups, run], and about 1 in size.
Types infer_paired_product(Inference& inference);
std::vector<LazyTensor> lower_paired_product(Lowering& lowering);

}  // namespace Mln
