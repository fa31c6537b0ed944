// Gives each constant its place among the weights, in the layout that its kernel chose.
#pragma once

#include "loop/host.hpp"

namespace Mln {

struct PlacedConstant {
    std::string source;  ///< The graph value, as in Host::Buffer.
    KernelBuffer layout;
    int64_t offset;
};

struct ConstantPlan {
    std::vector<PlacedConstant> constants;  ///< In the order of their offsets: by device, then by first use.
    int64_t bytes = 0;
    int64_t volatile_offset = 0, volatile_bytes = 0;  ///< See gather_volatile_constants.
};

/// Takes a program whose kernels are scheduled. A value that is needed twice in one layout is stored once for
/// each device. The GPU's constants come first, so that a place counts the same in the GPU's copy of them.
ConstantPlan plan_constants(Program& program);
/// The same for the CPU variants of one program, which share what they need in one layout.
ConstantPlan plan_constants(std::span<Program> variants);

/// Where the GPU's constants end, in a program whose constants have their places.
int64_t device_constant_bytes(const Program& program);

}  // namespace Mln
