// The CPU strategy for a kernel that holds a chain of layers.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Takes a band of rows through all the layers before the next band, so that what lies between them stays in the cache
/// and threads meet only at the end. Says whether the kernel is such a chain, and is then scheduled. A large padded
/// copy and its convolution count as one.
bool schedule_in_bands(Schedule& s, const CpuTraits& cpu);

}  // namespace Mln
