// The CPU strategy for lowerings that take a tile at a time through several small nests, as attention's do.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Whether each iteration of the stage's maps has private tiles of its own.
bool works_in_tiles(const Schedule& s, ElementId stage);

/// Schedules the nests within such a stage, and gives the maps around them.
Loops schedule_tiles(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
