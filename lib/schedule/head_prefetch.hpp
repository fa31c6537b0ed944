// Asks ahead for the rows of heads that blocked attention is going to read and write.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// `tasks` are the maps over heads and tasks, inside which nothing is scheduled yet.
void prefetch_heads(Schedule& s, const Loops& tasks);

}  // namespace Mln
