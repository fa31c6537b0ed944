// The strategy for a CPU without vectors, caches or threads, whose flash and RAM are small.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// Keeps a few sums of each contraction in registers. It copies and packs nothing, and gives no loop a second version
/// for a remainder, so weights and workspace are no larger than with -O0.
void schedule_for_microcontroller(Schedule& s);

}  // namespace Mln
