// Chooses the CPU strategy for one stage of a kernel.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Gives the maps that are left around the stage's inner loops. `reuse` is as for schedule_contraction.
Loops schedule_stage(Schedule& s, ElementId stage, const CpuTraits& cpu, std::optional<ElementId> reuse = {});

}  // namespace Mln
