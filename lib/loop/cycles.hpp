// About how long a CPU takes over a loop, as it is scheduled. It tells one microsecond from five, and no more.
#pragma once

#include "loop/walk.hpp"

namespace Mln {

/// So many cycles, times each of the counts.
struct CycleTerm {
    double cycles;
    Shape counts;
};

/// The time is the sum of the terms. Their counts use only what is in scope at the loop, so code can work them out.
/// The ranges are those inside the loop.
std::vector<CycleTerm> cycles_of(const Loop& loop, const Ranges& ranges);

/// With each count at its upper bound.
double most_cycles(std::span<const CycleTerm> terms, const Ranges& ranges);

/// A task of fewer cycles gains less on another core than it takes to hand it over with its data.
inline constexpr double least_task_cycles = 2500;

}  // namespace Mln
