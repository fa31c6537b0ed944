// Loads and stores for lanes that are not neighbours in memory, but lie at known distances from each other. A few plain
// vectors and a shuffle take the place of a gather or a scatter.
#pragma once

#include "codegen/frame.hpp"

namespace Mln {

struct LaneAddresses {
    llvm::Type* element;
    llvm::Value* base;
    std::vector<std::optional<Index>> offsets;  ///< For each lane, in elements. Nothing for a lane that is off.
};

/// Whether the function is for a CPU with vectors, and the lanes that are on are known. `mask` may be null.
bool can_shuffle(const Frame& frame, const llvm::Value* mask);
bool is_lane_on(const llvm::Value* mask, unsigned lane);

/// It may read elements between those of the lanes, but none before the first or after the last. Lanes that are off
/// hold 0.
llvm::Value* load_shuffled(Frame& frame, const LaneAddresses& lanes);
/// Writes just the lanes' elements.
void store_shuffled(Frame& frame, const LaneAddresses& lanes, llvm::Value* vector);

}  // namespace Mln
