// The GPU strategy for all that is not a tiled product: a thread or a warp for each result.
#pragma once

#include "schedule/schedule.hpp"

namespace Mln {

/// The most that nested loops run, counted up to INT32_MAX.
int64_t iterations(const Schedule& s, const Loops& loops);

/// One map for as many of these as can be joined, from the outermost on.
ElementId join_maps(Schedule& s, Loops maps);

/// Gives each iteration of the nested maps a thread.
void map_to_threads(Schedule& s, const Loops& maps);

/// The same for maps with no loop inside, but a thread takes 16 bytes at once where memory allows.
void map_elementwise(Schedule& s, Loops maps);

/// For maps with reductions inside. Where those are long, the threads of a warp or of a block share each iteration.
void map_reductions(Schedule& s, const Loops& maps);

/// The same where the reduction decodes a row of a matrix, whose subscripts do not show that it lies in a row.
void map_decoding_rows(Schedule& s, const Loops& maps, const Loops& reduction);

/// Gives the pieces of a reduction that is too long for one block to a launch before it. `stage` is the nest of maps
/// around the reduction, or that itself.
void split_if_long(Schedule& s, ElementId stage, ElementId reduction);

/// Deals a loop, with those of its kind that are perfectly nested in it, out along x. Says whether it could.
bool spread_along_x(Schedule& s, ElementId loop, int64_t threads);

}  // namespace Mln
