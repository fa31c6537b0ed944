// Picks the tile of a matrix product that one GPU block computes.
#pragma once

#include <cstdint>

namespace Mln {

/// The multiprocessors of a large GPU. A smaller one runs the same blocks in more waves.
inline constexpr int64_t multiprocessors = 132;
/// A grid this small leaves most of them idle.
inline constexpr int64_t few_blocks = multiprocessors / 3;

struct BlockTile {
    int64_t rows, columns;
    /// How many parts it has each way. A part is a warp's on tensor cores, and otherwise a thread's.
    int64_t row_parts, column_parts;
    bool on_tensor_cores = false;
    int64_t depth = 0;  ///< Of the panels that go through shared memory.
};

struct ProductSize {
    int64_t batch, rows, columns;
    int64_t accumulator_bytes;
};

/// Leaves the depth to the caller.
BlockTile best_block_tile(const ProductSize& size, bool on_tensor_cores);
int64_t blocks_for(const ProductSize& size, const BlockTile& tile);

}  // namespace Mln
