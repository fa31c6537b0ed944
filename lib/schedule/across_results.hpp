// The CPU strategy for stages whose results take several statements each, such as the two passes of an ARG_MAX, and
// whose operands lie in rows across the results.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Takes a tile of results through each statement together, in vectors. Gives the maps that are left around the tiles,
/// or nothing if the stage has another form.
std::optional<Loops> vectorize_across_results(Schedule& s, Loops maps, const CpuTraits& cpu);

}  // namespace Mln
