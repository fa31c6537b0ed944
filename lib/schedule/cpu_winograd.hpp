// The CPU strategy for a convolution by Winograd's algorithm.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Schedules the whole kernel if one of its stages is such a convolution, and says whether it was.
bool schedule_winograd(Schedule& s, const CpuTraits& cpu);

}  // namespace Mln
