// Seeded random models, made to tempt the passes: shared weights, second readers, real permutations, odd padding
// values, groups, integers, and tensors that are empty or of rank 0.
#pragma once

#include "frontend/model.hpp"

namespace Mln::Test {

/// It has the dimension n, from 0 to 5. If its inputs are whole numbers of at most `largest_input`, NaN or infinite,
/// then no order of its arithmetic rounds anything.
Model random_model(unsigned seed);

inline constexpr int largest_input = 6;

}  // namespace Mln::Test
