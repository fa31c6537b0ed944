// The CPU strategy for the stages that are not contractions: elementwise work and plain reductions.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Makes the longest run that memory allows into one vector loop, piece by piece where guards would change within a
/// few vectors. Gives the maps around it. The outermost map stays whole for threads.
Loops schedule_elementwise(Schedule& s, Loops maps, const CpuTraits& cpu);

/// Vectorises each innermost reduction whose operands lie in a row.
void schedule_reductions(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
