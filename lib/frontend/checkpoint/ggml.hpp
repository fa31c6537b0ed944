// GGML's block types, in which GGUF files hold quantised tensors.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace Mln {

/// A block of any type with its bit fields taken apart, and nothing lost. Element i, in group g = i / group_size, is
///
///     (scale * group_scales[g]) * codes[i] + (offset * group_offsets[g])
///
/// | type | codes       | groups   | group_scales | offset | group_offsets |
/// | Q8_0 | -128 to 127 | 1 of 32  | 1            | 0      | 0             |
/// | Q4_0 | -8 to 7     | 1 of 32  | 1            | 0      | 0             |
/// | Q4_1 | 0 to 15     | 1 of 32  | 1            | m      | 1             |
/// | Q4_K | 0 to 15     | 8 of 32  | 0 to 63      | -dmin  | 0 to 63       |
/// | Q5_K | 0 to 31     | 8 of 32  | 0 to 63      | -dmin  | 0 to 63       |
/// | Q6_K | -32 to 31   | 16 of 16 | -128 to 127  | 0      | 0             |
struct GgmlBlock {
    float scale = 0, offset = 0;  ///< f16 holds both exactly.
    std::array<int8_t, 16> group_scales{1}, group_offsets{};
    std::array<int8_t, 256> codes;  ///< In the order of the elements.
};

struct GgmlType {
    uint32_t id;
    std::string_view name;  ///< As in "Q4_K".
    int64_t block_size;     ///< In elements, which are neighbours along the last axis.
    int64_t block_bytes;
    int64_t group_size = 0;
    /// Takes the block_bytes at an address apart. Null for the types without blocks, and those that mlnc cannot read.
    GgmlBlock (*unpack)(const char* block) = nullptr;
};

/// Null if the number is not known.
const GgmlType* find_ggml_type(uint32_t id);
/// Those that have `unpack`.
std::span<const GgmlType> readable_ggml_types();

/// Fills `values` from as many whole blocks.
void decode_blocks(const GgmlType& type, const char* blocks, std::span<float> values);

}  // namespace Mln
