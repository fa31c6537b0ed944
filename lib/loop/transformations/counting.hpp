// What the transformations that count a loop's iterations in another way share.
#pragma once

#include "loop/transformations/common.hpp"

namespace Mln {

/// Counting in another way moves `bound` into the loop's subscripts, and a Reduce's accumulators may not use its
/// variable.
Refusal require_fixed_accumulators(const Loop& loop, const Index& bound, const Scope& scope);

/// The bounds of a loop. The end is left out.
struct Bounds {
    Index begin, end;
};

/// By how much `index` grows with `variable`, or 0 if that is no constant.
int64_t constant_slope(const Index& index, const std::string& variable);

/// The part of `bounds` in which `condition` is at least 0. It has a constant slope in `variable`.
Bounds where_it_holds(const Index& condition, const std::string& variable, Bounds bounds);

}  // namespace Mln
