// Loops whose stride is not 1. Only text makes them, and only the steps that remove them take them.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// Holds every value that the loop's variable takes.
Interval interval_of(const Loop& loop);
/// How often the loop runs. It is 0 or less if it never does.
Index trip_count(const Loop& loop);

/// Why the other steps, the strategies and the emitters cannot take the kernel, and which step mends that.
std::optional<std::string> require_unit_strides(const Kernel& kernel);

}  // namespace Mln
