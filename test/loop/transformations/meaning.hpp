// What a kernel computes on random data, for comparing it with another form of itself.
#pragma once

#include "loop/evaluate.hpp"

namespace Mln {

using Sizes = std::map<std::string, int64_t>;
using Data = std::vector<Elements>;

/// Values for all the dimensions: the lowest, a few that no tile divides, and one that most do.
std::vector<Sizes> awkward_sizes(const Kernel& kernel);

/// The same for the same shapes, and laid out as the arguments' packings say. Outputs start with noise too. Floats are
/// eighths from -2 to 2, and integers are 0, 1 or 2.
Data random_arguments(const Kernel& kernel, const Sizes& sizes);

Data evaluated(const Kernel& kernel, const Sizes& sizes, Data arguments);

/// The first output element that differs, as text, or nothing. NaN equals NaN. With no tolerance, zeros' signs count.
std::string first_difference(const Kernel& kernel, const Data& expected, const Data& actual, double tolerance);

/// Enough for sums that were reordered, and for the error of exp.
inline constexpr double reordering_tolerance = 2e-5;

/// Expects `after` to verify, to parse back from its text, and to compute what `before` does: also with its maps and
/// reductions run backwards, which holds only if their kinds are true.
void expect_same_meaning(const Kernel& before, const Kernel& after);

}  // namespace Mln
