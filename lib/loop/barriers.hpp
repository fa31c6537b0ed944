// Finds where the threads of a block must wait for each other.
#pragma once

#include "loop/launch.hpp"

namespace Mln {

/// Adds a barrier wherever one thread might touch a buffer that another has written, or write one that another has
/// touched, since the last. It goes by buffers and not by elements.
void add_barriers(Kernel& kernel);
/// Names a place where add_barriers would add one.
Refusal missing_barrier(const Kernel& kernel);

}  // namespace Mln
