// A CONV_2D by Winograd's algorithm: how it cuts its window and its result, and the attributes that say so.
#pragma once

#include <algorithm>

#include "graph/operator.hpp"
#include "ops/interpolation.hpp"

namespace Mln {

/// One spatial axis. A stride splits the image into phases, which count as further channels, and each phase sees a
/// shorter window that has no stride. A window that is still too long is cut into pieces as long as a tile, so that
/// each piece reads the transformed input of a later tile.
struct WinogradAxis {
    int64_t size, stride, dilation;
    int64_t outputs;  ///< Of one tile. They lie `dilation` apart.

    int64_t phases() const { return std::min(stride, size); }
    /// The window's length in each phase.
    int64_t span() const { return (size + stride - 1) / stride; }
    /// Of one piece.
    int64_t taps() const { return outputs + span() - 1 <= Interpolation::most_points ? span() : outputs; }
    int64_t pieces() const { return (span() + taps() - 1) / taps(); }
    int64_t points() const { return outputs + taps() - 1; }
    Interpolation interpolation() const { return {outputs, taps()}; }

    /// How many tiles on from its own a tile's last piece reads.
    int64_t lookahead() const { return (pieces() - 1) * dilation; }
    /// Those that cover this extent of the result, and those beyond it that pieces read.
    Index tiles(const Index& extent) const { return ceil_div(extent, outputs * dilation) * dilation + lookahead(); }
    /// The position of a tile's first output.
    Index start(const Index& tile) const { return tile / dilation * (outputs * dilation) + tile % dilation; }
};

/// Tiles are numbered through the batch and both axes, and a block of them goes through all stages together.
struct Winograd {
    WinogradAxis down, across;
    int64_t block_tiles;
    int64_t block_filters;  ///< How many filters' products are kept at once.

    /// For a node that `is_winograd`.
    static Winograd of(const Node& convolution);
    /// What makes a CONV_2D this one. Its filter is then [filters, points down, points across, pieces * depth].
    Attributes attributes() const;
    /// Why it cannot be done, with this many filters.
    std::optional<std::string> fault(int64_t filters) const;

    int64_t points() const { return down.points() * across.points(); }
    /// The channels of all phases.
    int64_t depth(int64_t channels) const { return down.phases() * across.phases() * channels; }
    /// The counts of tiles along the batch and the two axes of a result.
    Shape tiles(const Shape& result) const { return {result[0], down.tiles(result[1]), across.tiles(result[2])}; }
};

bool is_winograd(const Node& node);

/// Adds the attributes to the definition of a direct convolution, with the shape rule and the lowering that they
/// choose.
Operator with_winograd(Operator direct);

std::vector<LazyTensor> lower_winograd(Lowering& lowering);

}  // namespace Mln
