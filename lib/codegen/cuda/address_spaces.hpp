// NVPTX's numbers for the kinds of memory that a pointer may point into.
#pragma once

namespace Mln {

inline constexpr unsigned global_space = 1, shared_space = 3;

}  // namespace Mln
