// Random loop nests, with carried dependences, odd bounds and strides.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// A kernel called "nest" with the dimension n. The same seed gives the same.
Kernel random_nest(unsigned seed);

}  // namespace Mln
