// The cost model that sizes the block of a result that stays in registers.
#pragma once

#include "schedule/cpu_strategy.hpp"

namespace Mln {

struct TileShape {
    int64_t rows, columns;

    bool operator==(const TileShape&) const = default;
};

/// The tile that covers a `whole` result in the fewest cycles, ragged edges included. Its columns are whole vectors.
/// The reduction has `depth` steps.
TileShape best_tile(TileShape whole, int64_t depth, int64_t lanes, const CpuTraits& cpu);

class Schedule;

/// A choice point between `own` and the other tiles that fit the registers, with what the model says that each costs.
TileShape choose_tile(const Schedule& s, TileShape own, TileShape whole, int64_t lanes, const CpuTraits& cpu);

}  // namespace Mln
