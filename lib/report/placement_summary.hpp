// Where a model's work is done, in a few lines.
#pragma once

#include "artifact/metadata.hpp"

namespace Mln {

/// For each entrypoint: its calls on each device, its transfers, and what fell back to the CPU. Empty if no policy
/// asked for cuda.
std::string placement_summary(const Metadata& metadata);

}  // namespace Mln
