// Arranges the loops around a contraction's register tile, so that each operand is used again while it is in a cache.
#pragma once

#include "schedule/panels.hpp"

namespace Mln {

/// Into how many parts the reduction must be cut, for the L2 cache to hold that part of a panel.
int64_t depth_parts(const Schedule& s, const Contraction& c, TileShape shape, const CpuTraits& cpu);

/// Takes each tile of rows through a group of panels, if the cache holds them all or if the reduction is in parts. Rows
/// are then read and written once and in order, and a thread keeps its rows from one kernel to the next. Gives the loop
/// over a group's panels, if there is one. The grid's columns are then the groups.
ElementId group_panels(Schedule& s, const Contraction& c, TileShape shape, int64_t parts, Grid& grid,
                       const CpuTraits& cpu);

/// The loops of a reduction that is cut into parts.
struct DepthLoops {
    Loops outer, inner;
};

/// One part leaves it whole.
DepthLoops cut_reduction(Schedule& s, const Loops& reduction, int64_t parts);

/// Takes `tiles` through one part of the reduction after another. Their sums wait in memory, and come into registers
/// for each part. `tiles` and `tile` become the loops that do the sums, and the other nests get their vectors here.
RegisterTile sum_in_parts(Schedule& s, Loops& tiles, TileLoops tile, const DepthLoops& depth, int64_t lanes);

}  // namespace Mln
