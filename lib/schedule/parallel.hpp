// Decides which of a CPU kernel's loops go to threads, and which of them threads divide first.
#pragma once

#include "loop/cycles.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// In cycles: less than this is not worth a second thread.
inline constexpr double least_parallel_work = 2 * least_task_cycles;
/// The same for a stage that is one of many steps, each of which would have to wait for the slowest thread.
inline constexpr double least_parallel_step = 4 * least_parallel_work;
/// In elements: the pieces of one long vector loop that threads share.
inline constexpr double least_task_work = 2048;

/// Shares nested maps among threads, with any that are perfectly nested in them. Their insides must be scheduled.
/// The code cuts them into tasks as it runs, so a call that is small for its bounds stays on one thread.
void parallelize(Schedule& s, Loops maps, double least_work = least_parallel_work);

}  // namespace Mln
