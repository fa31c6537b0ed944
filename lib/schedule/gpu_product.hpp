// The GPU strategy for matrix products, and for convolutions as products whose operands are gathered on the way.
#pragma once

#include "schedule/gpu_strategy.hpp"
#include "schedule/gpu_tile_shape.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// map batch, rows, columns { sum = 0; reduce { sum += left[batch, rows, ...] * right[batch, ..., columns] }; epilogue
/// }
struct Product {
    Loops batch, rows, columns, reduction;
    ElementId step = 0;
    std::string left, right;  ///< The buffers.
    /// The operands' type, if both have the same and are only widened.
    std::optional<DType> operands;
    DType dtype = DType::Float32;
    bool decodes = false;          ///< The right factor is a formula over constants, of which `right` is one.
    ElementId decoding = no_loop;  ///< The stage that fills `right` with that formula, for the time being.
};

/// Nothing if the stage has another form. There is at least one loop of columns.
std::optional<Product> match_product(const Schedule& s, ElementId stage);
bool suits_tensor_cores(const Schedule& s, const Product& p, const GpuTraits& gpu);

/// Makes a launch of the stage.
void schedule_product(Schedule& s, Product p, const GpuTraits& gpu);

/// Shares a product of one tile among the threads of a block. It has one loop of rows and one of columns, of the tile's
/// extents, and its reduction is a loop over panels, or no_loop, and one of the tile's depth. Threads take columns
/// along x and rows along y; warps take rows along y and columns along z. Operands go through shared memory, unless
/// they are there already.
void schedule_block_product(Schedule& s, const Product& p, const BlockTile& tile, const GpuTraits& gpu);

}  // namespace Mln
