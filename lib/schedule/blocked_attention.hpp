// The CPU strategy for attention that goes through packed blocks of keys.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Whether the stage multiplies strips of rows with panels, block after block.
bool attends_in_blocks(const Schedule& s, ElementId stage);

/// Gives such a stage the last one of its kernel, if that only finishes its result. The result is then stored once.
void finish_within_attention(Schedule& s);

/// Gives the maps over its tasks.
Loops schedule_blocked_attention(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
