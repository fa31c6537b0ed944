// The comment on each type lists the parts of its block, in order, with their sizes in bytes.
#include "frontend/checkpoint/ggml.hpp"

#include <mln/sdk/half.hpp>

#include <algorithm>
#include <cstring>

namespace Mln {
namespace {

using Numbers = std::span<int8_t>;

/// Every packed array is runs of `Run` bytes. The lowest `Width` bits of a run's bytes go to `Run` neighbouring
/// numbers, the next `Width` bits to the next `Run` numbers, and so on. This adds them, shifted left.
template <int Width, size_t Run>
void add_fields(Numbers numbers, const char* bytes, int shift = 0) {
    constexpr size_t fields = 8 / Width;
    for (size_t row = 0; row < numbers.size() / Run; ++row) {
        const char* run = bytes + row / fields * Run;
        const size_t position = row % fields * Width;
        for (size_t i = 0; i < Run; ++i) {
            const int field = static_cast<uint8_t>(run[i]) >> position & ((1 << Width) - 1);
            numbers[row * Run + i] = static_cast<int8_t>(numbers[row * Run + i] + (field << shift));
        }
    }
}

/// The first `count` numbers, set to what fields of zero stand for.
Numbers start(Numbers numbers, size_t count, int8_t least = 0) {
    std::fill_n(numbers.begin(), count, least);
    return numbers.first(count);
}

float half_at(const char* address) {
    Sdk::Half half;
    std::memcpy(&half.bits, address, sizeof half.bits);
    return static_cast<float>(half);
}

GgmlBlock scaled(const char* scale) {
    GgmlBlock block;
    block.scale = half_at(scale);
    return block;
}

GgmlBlock scaled_and_moved(const char* scale_and_offset) {
    GgmlBlock block = scaled(scale_and_offset);
    block.offset = half_at(scale_and_offset + 2);
    block.group_offsets[0] = 1;
    return block;
}

/// Scale 2, codes 32.
GgmlBlock unpack_q8_0(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    std::memcpy(block.codes.data(), bytes + 2, 32);
    return block;
}

/// Scale 2, codes 16.
GgmlBlock unpack_q4_0(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    add_fields<4, 16>(start(block.codes, 32, -8), bytes + 2);
    return block;
}

/// Scale 2, offset 2, codes 16.
GgmlBlock unpack_q4_1(const char* bytes) {
    GgmlBlock block = scaled_and_moved(bytes);
    add_fields<4, 16>(start(block.codes, 32), bytes + 4);
    return block;
}

/// Scale 2, the codes' fifth bits 4, their low bits 16.
GgmlBlock unpack_q5_0(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    const Numbers codes = start(block.codes, 32, -16);
    add_fields<1, 1>(codes, bytes + 2, 4);
    add_fields<4, 16>(codes, bytes + 6);
    return block;
}

/// Scale 2, offset 2, the codes' fifth bits 4, their low bits 16.
GgmlBlock unpack_q5_1(const char* bytes) {
    GgmlBlock block = scaled_and_moved(bytes);
    const Numbers codes = start(block.codes, 32);
    add_fields<1, 1>(codes, bytes + 4, 4);
    add_fields<4, 16>(codes, bytes + 8);
    return block;
}

/// The groups' scales and offsets 16, codes 64, scale 2, negated offset 2.
GgmlBlock unpack_q2_k(const char* bytes) {
    GgmlBlock block = scaled(bytes + 80);
    block.offset = -half_at(bytes + 82);
    for (size_t group = 0; group < 16; ++group) {
        block.group_scales[group] = static_cast<int8_t>(bytes[group] & 15);
        block.group_offsets[group] = static_cast<int8_t>(bytes[group] >> 4 & 15);
    }
    add_fields<2, 32>(start(block.codes, 256), bytes + 16);
    return block;
}

/// The codes' third bits 32, their low bits 64, the groups' scales' low bits 8, their high bits 4, scale 2.
GgmlBlock unpack_q3_k(const char* bytes) {
    GgmlBlock block = scaled(bytes + 108);
    const Numbers codes = start(block.codes, 256, -4), scales = start(block.group_scales, 16, -32);
    add_fields<1, 32>(codes, bytes, 2);
    add_fields<2, 32>(codes, bytes + 32);
    add_fields<4, 8>(scales, bytes + 96);
    add_fields<2, 4>(scales, bytes + 104, 4);
    return block;
}

/// Scale 2, negated offset 2, and the groups' 6-bit scales and offsets 12. Those of groups 0 to 3 are the low bits of
/// eight bytes. The others have their two high bits above them, and their low bits in the last four bytes.
GgmlBlock eight_groups(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    block.offset = -half_at(bytes + 2);
    for (size_t group = 0; group < 4; ++group) {
        const uint8_t scale = bytes[4 + group], offset = bytes[8 + group], both = bytes[12 + group];
        block.group_scales[group] = static_cast<int8_t>(scale & 63);
        block.group_offsets[group] = static_cast<int8_t>(offset & 63);
        block.group_scales[group + 4] = static_cast<int8_t>(scale >> 6 << 4 | (both & 15));
        block.group_offsets[group + 4] = static_cast<int8_t>(offset >> 6 << 4 | both >> 4);
    }
    return block;
}

/// Eight groups 16, codes 128.
GgmlBlock unpack_q4_k(const char* bytes) {
    GgmlBlock block = eight_groups(bytes);
    add_fields<4, 32>(start(block.codes, 256), bytes + 16);
    return block;
}

/// Eight groups 16, the codes' fifth bits 32, their low bits 128.
GgmlBlock unpack_q5_k(const char* bytes) {
    GgmlBlock block = eight_groups(bytes);
    const Numbers codes = start(block.codes, 256);
    add_fields<1, 32>(codes, bytes + 16, 4);
    add_fields<4, 32>(codes, bytes + 48);
    return block;
}

/// The codes' low bits 128, their two high bits 64, the groups' scales 16, scale 2.
GgmlBlock unpack_q6_k(const char* bytes) {
    GgmlBlock block = scaled(bytes + 208);
    const Numbers codes = start(block.codes, 256, -32);
    add_fields<4, 64>(codes, bytes);
    add_fields<2, 32>(codes, bytes + 128, 4);
    std::memcpy(block.group_scales.data(), bytes + 192, 16);
    return block;
}

/// The IQ4 types store positions in a table of codes, which is denser near zero.
void look_up_codes(Numbers codes, const char* positions) {
    static constexpr int8_t table[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    add_fields<4, 16>(codes, positions);
    for (int8_t& code : codes) code = table[static_cast<uint8_t>(code)];
}

/// Scale 2, positions 16.
GgmlBlock unpack_iq4_nl(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    look_up_codes(start(block.codes, 32), bytes + 2);
    return block;
}

/// Scale 2, the groups' scales' high bits 2, their low bits 4, positions 128.
GgmlBlock unpack_iq4_xs(const char* bytes) {
    GgmlBlock block = scaled(bytes);
    const Numbers scales = start(block.group_scales, 8, -32);
    add_fields<2, 1>(scales, bytes + 2, 4);
    add_fields<4, 1>(scales, bytes + 4);
    look_up_codes(start(block.codes, 256), bytes + 8);
    return block;
}

constexpr GgmlType readable_types[] = {
    {8, "Q8_0", 32, 34, 32, unpack_q8_0},      {2, "Q4_0", 32, 18, 32, unpack_q4_0},
    {3, "Q4_1", 32, 20, 32, unpack_q4_1},      {6, "Q5_0", 32, 22, 32, unpack_q5_0},
    {7, "Q5_1", 32, 24, 32, unpack_q5_1},      {10, "Q2_K", 256, 84, 16, unpack_q2_k},
    {11, "Q3_K", 256, 110, 16, unpack_q3_k},   {12, "Q4_K", 256, 144, 32, unpack_q4_k},
    {13, "Q5_K", 256, 176, 32, unpack_q5_k},   {14, "Q6_K", 256, 210, 16, unpack_q6_k},
    {20, "IQ4_NL", 32, 18, 32, unpack_iq4_nl}, {23, "IQ4_XS", 256, 136, 32, unpack_iq4_xs},
};

constexpr GgmlType other_types[] = {
    {0, "F32", 1, 4},         {1, "F16", 1, 2},       {30, "BF16", 1, 2},       {28, "F64", 1, 8},
    {24, "I8", 1, 1},         {25, "I16", 1, 2},      {26, "I32", 1, 4},        {27, "I64", 1, 8},
    {9, "Q8_1", 32, 36},      {15, "Q8_K", 256, 292}, {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50}, {21, "IQ3_S", 256, 110},  {22, "IQ2_S", 256, 82},
    {29, "IQ1_M", 256, 56},   {34, "TQ1_0", 256, 54}, {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},
    {40, "NVFP4", 64, 36},    {41, "Q1_0", 128, 18},
};

}  // namespace

const GgmlType* find_ggml_type(uint32_t id) {
    for (const std::span<const GgmlType> types : {readable_ggml_types(), std::span<const GgmlType>(other_types)})
        if (const auto found = std::ranges::find(types, id, &GgmlType::id); found != types.end()) return &*found;
    return nullptr;
}

std::span<const GgmlType> readable_ggml_types() {
    return readable_types;
}

void decode_blocks(const GgmlType& type, const char* blocks, std::span<float> values) {
    const int64_t groups = type.block_size / type.group_size;
    for (float* next = values.data(); next != values.data() + values.size(); blocks += type.block_bytes) {
        const GgmlBlock block = type.unpack(blocks);
        for (int64_t group = 0; group < groups; ++group) {
            const float scale = block.scale * static_cast<float>(block.group_scales[group]);
            const float offset = block.offset * static_cast<float>(block.group_offsets[group]);
            for (const int8_t code : std::span(block.codes).subspan(group * type.group_size, type.group_size))
                *next++ = scale * static_cast<float>(code) + offset;
        }
    }
}

}  // namespace Mln
