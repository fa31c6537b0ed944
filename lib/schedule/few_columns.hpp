// The CPU strategy for contractions with too few columns to fill a vector, such as a convolution with one filter.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Gives each result of a tile several lanes, which run along its sum, and adds those up once, at the end. Gives the
/// maps that are left around the tiles; or nothing, and changes nothing, if the stage has another form or that costs
/// more.
std::optional<Loops> schedule_few_columns(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
