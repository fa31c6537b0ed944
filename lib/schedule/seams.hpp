// Concatenations and pads choose among sources by position. Along a loop that is cut where the choice changes, each
// piece is a plain copy that needs no masks.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// Gives the loops that take the place of this one: just itself if no guard changes at a fixed place along it.
Loops split_at_seams(Schedule& s, ElementId loop);

}  // namespace Mln
