// The instructions that the lanes of a warp carry out together, as NVIDIA's PTX ISA manual defines them.
#pragma once

#include "runtime/simulator/interface.hpp"

namespace Mln::Simulator {

using Warp = std::array<LaneWords*, warp_size>;

inline constexpr uint32_t rows_per_matrix = 8;
/// The 16-bit elements of the row whose address each lane gave.
using MatrixRows = std::array<std::array<uint16_t, 8>, warp_size>;

/// As in "ldmatrix".
const char* instruction_name(WarpOperation operation);

/// shfl.sync.bfly.b32. Throws Error unless every lane is a member.
void shuffle_butterfly(const Warp& warp);
/// The part of ldmatrix.m8n8.b16 that follows the reading.
void distribute_matrices(const Warp& warp, const MatrixRows& rows, uint32_t count, bool transposed);
/// mma.m16n8k8 and mma.m16n8k16, .row.col, with f32 sums.
void multiply_matrices(const Warp& warp, const WarpInstruction& instruction);

}  // namespace Mln::Simulator
