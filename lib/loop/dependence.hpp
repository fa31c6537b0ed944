// Dependence tests, for the cases that loop kinds do not decide. isl does the work.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// How a loop's variable differs between two iterations: in the second it is higher, the same, or lower.
enum class Direction { Forward, Same, Backward, Any };

/// A buffer of which two iterations, related as `directions` says, may touch one element with at least one writing.
/// directions[0] is for `loop`, the next for its only child, and so on. Loops around it are at the same iteration.
/// Temporaries allocated inside the nest do not count. What isl cannot express is taken to conflict.
std::optional<std::string> find_dependence(const Kernel& kernel, ElementId loop, std::span<const Direction> directions);

}  // namespace Mln
