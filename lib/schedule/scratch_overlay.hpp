// Finds where a kernel's temporaries may start in the memory of an operand.
#pragma once

#include "loop/scratch.hpp"

namespace Mln {

/// Whether a stage turns the operand into the first temporary of the scratch, slab by slab: each iteration of its map
/// has finished reading a stretch of the one before it writes the same stretch of the other.
bool converts_slab_by_slab(const Kernel& kernel, const Scratch& scratch, const KernelBuffer& operand, size_t stage);

}  // namespace Mln
