// Checks that loop IR and host programs are well formed. Each throws Error for the first fault.
#pragma once

#include "loop/host.hpp"

namespace Mln {

void verify(const Kernel& kernel);
/// Verifies the kernels too.
void verify(const Program& program);

}  // namespace Mln
