// The CPU strategy for a matrix product whose terms are paired.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Says whether the kernel is one.
bool schedule_paired_product(Schedule& s, const CpuTraits& cpu);

}  // namespace Mln
