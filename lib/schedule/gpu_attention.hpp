// The GPU strategy for online attention: a block of four warps for each tile of queries.
#pragma once

#include "schedule/gpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// Makes one launch of a stage that has the form of online attention, and of the stage that finishes its result.
/// Gives that launch, or no_loop if the kernel has no such stage.
ElementId schedule_attention(Schedule& s, const GpuTraits& gpu);

}  // namespace Mln
