// What the CPU's strategies for products share: the loops around a register tile, and those of its reduction.
#pragma once

#include "schedule/contraction.hpp"
#include "schedule/tile_shape.hpp"

namespace Mln {

inline constexpr int64_t cache_line_bytes = 64;

/// The loops over tiles. Each may be no_loop.
struct Grid {
    ElementId rows, columns;
    Loops outer;                  ///< `columns`, and blocks of rows, in their order.
    ElementId sharing = no_loop;  ///< The loop over blocks, if it is inside `columns`.
};

/// The steps of the reduction, at most.
int64_t depth_of(const Schedule& s, const Contraction& c);
/// The bytes of `left` that one batch reads, at most.
int64_t left_bytes(const Schedule& s, const Contraction& c);

/// Groups row tiles into blocks: small enough that a block's share of `left` fits the L2 cache, and that threads have
/// enough pieces even at the smallest dimensions.
void block_rows(Schedule& s, const Contraction& c, TileShape shape, Grid& grid, const CpuTraits& cpu);

/// Gives the reduction's loops that remain loops.
Loops unroll_reduction(Schedule& s, Loops loops);

}  // namespace Mln
