// What it costs a CPU to take a chain of layers through bands of rows, or through memory. The graph's pass chooses the
// chains by it, and the strategy their bands.
#pragma once

#include "support/ranges.hpp"

namespace Mln {

/// One layer of a chain, for one image.
struct BandedLayer {
    int64_t rows = 1, row_length = 1;
    int64_t position_bytes = 0;  ///< All the channels of one position in a row.
    int64_t terms = 1;           ///< In the sum behind each element.
    int64_t weight_bytes = 0;
    /// A row reads `reach` rows of the layer before it, and the next row starts `stride` rows further on.
    int64_t stride = 1, reach = 1;

    int64_t row_bytes() const { return row_length * position_bytes; }
};

/// One graph serves every CPU of a build, so its pass takes these, which are a current server's.
struct BandCpu {
    int64_t l2_bytes = 1 << 20, vector_bytes = 64;
};

struct Bands {
    int64_t rows;   ///< Of the last layer, in each band.
    double cycles;  ///< Beyond the arithmetic that the layers take in any case.
};

/// Weighs the rows that neighbouring bands both compute against what the second cache holds, and against idle threads.
Bands best_bands(std::span<const BandedLayer> chain, int64_t images, BandCpu cpu);

/// The cycles that it takes to store a layer whole, for another kernel to read.
double cycles_through_memory(const BandedLayer& layer, int64_t images, BandCpu cpu);

/// The value that costs are worked out for. Calls seldom come at the bounds of their dimensions.
int64_t typical_value(const Index& extent, std::span<const Dimension> dimensions);

/// Bands cut an image along its height, and a stack of matrices along their rows.
constexpr size_t band_axis(size_t rank) {
    return rank == 4 ? 1 : rank - 2;
}

}  // namespace Mln
