// The CPU strategy for reductions with no rows to share an operand: products of a matrix and one vector, and sums along
// a short last axis. Each element is read once, so memory and latency set their speed, not arithmetic.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Up to this many terms, neighbouring results are close enough to share their loads.
inline constexpr int64_t most_short_terms = 4;

/// Gives the maps that are left around the tiles, or nothing if the stage is of another kind, or a plain register tile
/// suits it.
std::optional<Loops> schedule_single_row(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
