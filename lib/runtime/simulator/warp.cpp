// Nothing here is shared with the code generator, so that a mistake in its layouts shows as a wrong result.
#include "runtime/simulator/warp.hpp"

#include <bit>
#include <cstddef>

#include "support/diagnostic.hpp"

namespace Mln::Simulator {
namespace {

struct Position {
    uint32_t row, column;
};

// "Matrix Fragments for mma.m16n8k16 with floating point type": where element i of a lane's fragment is. Those of
// "Matrix Fragments for mma.m16n8k8" are the same, with half as many elements of A and B.

constexpr uint32_t group_of(uint32_t lane) {
    return lane >> 2;
}

constexpr uint32_t thread_in_group(uint32_t lane) {
    return lane % 4;
}

constexpr Position position_in_a(uint32_t lane, uint32_t i) {
    return {group_of(lane) + (i < 2 || (i >= 4 && i < 6) ? 0 : 8),
            thread_in_group(lane) * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

constexpr Position position_in_b(uint32_t lane, uint32_t i) {
    return {thread_in_group(lane) * 2 + (i & 1) + (i < 2 ? 0 : 8), group_of(lane)};
}

constexpr Position position_in_c(uint32_t lane, uint32_t i) {
    return {group_of(lane) + (i < 2 ? 0 : 8), thread_in_group(lane) * 2 + (i & 1)};
}

float from_bf16(uint32_t bits) {
    return std::bit_cast<float>(bits << 16);
}

float from_f16(uint32_t bits) {
    const uint32_t magnitude = bits & 0x7FFF;
    // The product moves the exponent from f16's bias to f32's, for subnormals too.
    const float finite = std::bit_cast<float>(magnitude << 13) * 0x1p112F;
    const uint32_t special = magnitude >= 0x7C00 ? 0x7F800000 : 0;
    return std::bit_cast<float>(std::bit_cast<uint32_t>(finite) | special | (bits & 0x8000) << 16);
}

/// The manual leaves the order and the rounding of the sum open. Here each exact product is added in turn, in f32.
template <uint32_t depth, float (*widen)(uint32_t)>
void multiply(const Warp& warp) {
    constexpr uint32_t a_words = depth / 4, b_words = depth / 8, c_words = 4;
    float a[16][depth], b[depth][8], c[16][8];
    const auto at = [](auto& matrix, Position position) -> float& { return matrix[position.row][position.column]; };
    for (uint32_t lane = 0; lane < warp_size; ++lane) {
        const LaneWords& words = *warp[lane];
        // Elements go from the low half of a register to the high one.
        const auto element = [&](uint32_t first, uint32_t i) { return widen(words[first + i / 2] >> (i % 2 * 16)); };
        for (uint32_t i = 0; i < 2 * a_words; ++i) at(a, position_in_a(lane, i)) = element(0, i);
        for (uint32_t i = 0; i < 2 * b_words; ++i) at(b, position_in_b(lane, i)) = element(a_words, i);
        for (uint32_t i = 0; i < c_words; ++i)
            at(c, position_in_c(lane, i)) = std::bit_cast<float>(words[a_words + b_words + i]);
    }
    for (uint32_t row = 0; row < 16; ++row)
        for (uint32_t k = 0; k < depth; ++k)
            for (uint32_t column = 0; column < 8; ++column) c[row][column] += a[row][k] * b[k][column];
    for (uint32_t lane = 0; lane < warp_size; ++lane)
        for (uint32_t i = 0; i < c_words; ++i)
            (*warp[lane])[i] = std::bit_cast<uint32_t>(at(c, position_in_c(lane, i)));
}

}  // namespace

const char* instruction_name(WarpOperation operation) {
    switch (operation) {
        case WarpOperation::ShuffleButterfly: return "shfl";
        case WarpOperation::LoadMatrices:
        case WarpOperation::LoadMatricesTransposed: return "ldmatrix";
        default: return "mma";
    }
}

/// "Data Movement and Conversion Instructions: shfl.sync".
void shuffle_butterfly(const Warp& warp) {
    enum Operand { Members, Value, LaneMask, Clamp };
    for (uint32_t lane = 0; lane < warp_size; ++lane) {
        LaneWords& words = *warp[lane];
        if (words[Members] != ~0U) fail("has a shfl whose member mask {:#x} leaves lanes out", words[Members]);
        const uint32_t segment_mask = words[Clamp] >> 8 & 31;
        const uint32_t last_lane = (lane & segment_mask) | (words[Clamp] & 31 & ~segment_mask);
        const uint32_t source = lane ^ (words[LaneMask] & 31);
        words[0] = (*warp[source <= last_lane ? source : lane])[Value];
    }
}

/// "Warp-level matrix load instruction: ldmatrix": lanes 8m to 8m + 7 give the rows of matrix m, which goes to register
/// m. Four consecutive lanes receive a row, two elements each; with .trans, a column.
void distribute_matrices(const Warp& warp, const MatrixRows& rows, uint32_t count, bool transposed) {
    for (size_t matrix = 0; matrix < count; ++matrix) {
        const auto* row = &rows[matrix * rows_per_matrix];
        for (uint32_t lane = 0; lane < warp_size; ++lane) {
            const auto element = [&](uint32_t i) -> uint32_t {
                const uint32_t line = lane / 4, along = lane % 4 * 2 + i;
                return transposed ? row[along][line] : row[line][along];
            };
            (*warp[lane])[matrix] = element(0) | element(1) << 16;
        }
    }
}

void multiply_matrices(const Warp& warp, const WarpInstruction& instruction) {
    if (instruction.operation == WarpOperation::MultiplyBF16)
        multiply<16, from_bf16>(warp);
    else if (instruction.size == 16)
        multiply<16, from_f16>(warp);
    else
        multiply<8, from_f16>(warp);
}

}  // namespace Mln::Simulator
