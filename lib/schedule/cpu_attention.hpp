// The CPU strategy for lowerings that take a tile at a time through several small nests, as attention's do.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// The reduction of `map column { allocate sum; sum = 0; reduce { ... }; ... }`, if vectors can run along the columns.
ElementId reduction_down(const Schedule& s, ElementId column);
/// How many vectors wide a register tile of that many rows can be.
int64_t vectors_beside(int64_t rows, const CpuTraits& cpu);

/// Whether each iteration of the stage's maps has private tiles of its own.
bool works_in_tiles(const Schedule& s, ElementId stage);

/// Schedules the nests within such a stage, and gives the maps around them.
Loops schedule_tiles(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
