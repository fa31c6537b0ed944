// Decides which of a CPU kernel's loops go to threads, and in what pieces.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// In statements: less than this is not worth waking threads for, and a task should be at least that.
inline constexpr double least_parallel_work = 32768;
inline constexpr double least_task_work = 4096;
/// The same for a stage that is one of many steps, each of which would have to wait for the slowest thread.
inline constexpr double least_parallel_step = 8 * least_parallel_work;

/// Shares nested maps among threads, in tasks that are large enough to pay for themselves.
void parallelize(Schedule& s, Loops maps, double least_work = least_parallel_work);

}  // namespace Mln
