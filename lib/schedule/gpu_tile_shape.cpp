#include "schedule/gpu_tile_shape.hpp"

#include <algorithm>
#include <vector>

#include "schedule/schedule.hpp"

namespace Mln {
namespace {

std::vector<BlockTile> candidates(const ProductSize& size, bool on_tensor_cores) {
    if (on_tensor_cores)
        return {{128, 256, 2, 4, true}, {128, 128, 2, 4, true}, {128, 64, 2, 2, true}, {64, 64, 2, 2, true},
                {32, 64, 2, 2, true},   {32, 32, 2, 2, true},   {64, 16, 4, 1, true},  {16, 64, 1, 4, true}};
    std::vector<BlockTile> tiles{{64, 64, 16, 16}, {64, 32, 16, 8}, {32, 32, 16, 8}, {64, 16, 32, 4}, {16, 64, 8, 16}};
    if (size.accumulator_bytes <= 4) tiles.insert(tiles.begin(), {128, 64, 16, 16});
    return tiles;
}

}  // namespace

int64_t blocks_for(const ProductSize& size, const BlockTile& tile) {
    return size.batch * pieces(size.rows, tile.rows) * pieces(size.columns, tile.columns);
}

// For each step of depth, a block multiplies rows x columns pairs and loads rows + columns elements. The busiest
// multiprocessor decides.
BlockTile best_block_tile(const ProductSize& size, bool on_tensor_cores) {
    const double products_per_load = on_tensor_cores ? 96 : 16;
    const auto time = [&](const BlockTile& tile) {
        return static_cast<double>(pieces(blocks_for(size, tile), multiprocessors)) *
               (static_cast<double>(tile.rows * tile.columns) +
                products_per_load * static_cast<double>(tile.rows + tile.columns));
    };
    return std::ranges::min(candidates(size, on_tensor_cores), {}, time);
}

}  // namespace Mln
