// Puts the register tile of a contraction of narrow factors on a CPU's dot-product instructions.
#pragma once

#include "schedule/contraction.hpp"

namespace Mln {

/// If the CPU has an instruction for the contraction, cuts the terms that it adds at once off the reduction, as
/// `members`. Either way, a left factor that every product would have to widen is widened beforehand.
Contraction prepare_narrow_factors(Schedule& s, Contraction c, const CpuTraits& cpu);

/// What is left of the CPU for a tile's sums and factors.
CpuTraits room_for_tile(const Contraction& c, CpuTraits cpu);

/// The rows of a tile of dot products that is one vector wide, where it gains by more than the usual ones. Else 0.
int64_t tall_tile_rows(const Schedule& s, const Contraction& c, const CpuTraits& cpu);

}  // namespace Mln
