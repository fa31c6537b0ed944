// What the built-in integer formats have in common: rows of codes, cut into groups that each have a scale.
#pragma once

#include <cstdint>
#include <vector>

namespace Mln {

struct BlockFormat {
    int bits;             ///< Of a code.
    int64_t group = 0;    ///< The codes that share a scale. 0 is the whole row.
    bool affine = false;  ///< Codes count up from an offset. Otherwise they are signed.
    /// If not 0, this many codes share a float, and their groups' scales are small integer multiples of it.
    int64_t superblock = 0;

    int lowest_code() const { return affine ? 0 : -(1 << (bits - 1)); }
    int highest_code() const { return lowest_code() + (1 << bits) - 1; }
    /// How many codes of a row of `length` share a scale, and how many share a float.
    int64_t group_in(int64_t length) const { return group != 0 ? group : length; }
    int64_t block_in(int64_t length) const { return superblock != 0 ? superblock : group_in(length); }
};

/// A row with nothing packed. Element i, in group g of block b, is
///
///     codes[i] * (scales[b] * group_scales[g]) + offsets[b] * group_offsets[g]
///
/// A format that is not affine ignores the offsets, and one without superblocks has 1 for the groups' factors.
struct RowCodes {
    std::vector<int8_t> codes, group_scales, group_offsets;
    std::vector<float> scales, offsets;
};

}  // namespace Mln
