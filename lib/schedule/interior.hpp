// Finds the iterations of a loop that need no tests for a border.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// The end is left out.
struct Interior {
    Index begin, end;
};

/// By how much a subscript grows with each iteration of a loop, or 0 if that is no constant.
int64_t constant_slope(const Schedule& s, const Index& subscript, ElementId loop);

/// The iterations of `loop` in which those guards within `guarded` that follow it hold, whatever the inner loops do.
Interior interior_of(const Schedule& s, ElementId loop, ElementId guarded);

}  // namespace Mln
