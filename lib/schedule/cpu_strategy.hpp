// Chooses the loop transformations that make a kernel fast on a CPU.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// What the strategy fits its choices to.
struct CpuTraits {
    int64_t vector_bytes = 16;
    int64_t vector_registers = 16;
    int64_t l2_bytes = 256 << 10;
    /// NEON multiplies a vector by one lane of another register, so each row's element takes a register of its own.
    bool multiplies_by_lane = false;
    /// One instruction adds four products of any bytes to each 32-bit lane, as with VNNI and Arm's sdot.
    bool has_byte_dot = false;
    /// One instruction adds two products of bf16 to each f32 lane.
    bool has_bf16_dot = false;
    /// A microcontroller: no vectors, caches or threads, and little room for code, weights and stack.
    bool is_small = false;
    int64_t l1_bytes = 32 << 10;

    int64_t lanes(DType dtype) const { return vector_bytes * 8 / bits_of(dtype); }
};

/// Takes a kernel as lowering leaves it.
void schedule_for_cpu(Recorder<Kernel>& recorder, const CpuTraits& cpu);

}  // namespace Mln
