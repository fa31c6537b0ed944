// Puts each buffer of a host program on the host or on the GPU, and adds the copies between the two.
#pragma once

#include "loop/host.hpp"

namespace Mln {

/// Whether any kernel is on cuda.
bool uses_gpu(const Program& program);

/// Whether the kernel takes an index from the data, and so may fail.
bool checks_indices(const Kernel& kernel);

/// Takes a program as lowering leaves it, in which only its own call writes a kernel's result.
/// A result is where it is computed, an input is on the GPU if a kernel there reads it, and the state is if any kernel
/// is. What is read on the other side too gets a twin there: a second constant, or else a copy.
void place_buffers(Program& program);

}  // namespace Mln
