// The CPU strategy for elementwise work whose rows make poor vectors: they are short, or an operand runs across them.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Makes one vector of a block of a few rows, which code generation loads and stores with shuffles. Gives the maps that
/// are left around it, or nothing if whole rows are better.
std::optional<Loops> vectorize_in_blocks(Schedule& s, const Loops& maps, const CpuTraits& cpu);

}  // namespace Mln
