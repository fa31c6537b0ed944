// Gives each buffer of the workspace its place, reusing memory whose last reader has run.
#pragma once

#include "loop/host.hpp"

namespace Mln {

/// Takes a program whose kernels are scheduled. Places follow the actual dimensions, so a small call needs little
/// memory. The host and the GPU have a workspace each, and the GPU's starts with its status word.
void plan_memory(Program& program);

/// For each function, the largest sum of the tensors in the host's workspace that are live during one call, at the
/// dimensions' bounds. These are what kernels pass to each other, so their own temporaries do not count.
std::vector<int64_t> live_bytes(const Program& program);

/// The most that an index over dimensions and the function's sizes can be.
int64_t bound_of(const Index& index, const Program& program, const Host::Function& function);

}  // namespace Mln
