// Finds one layout for a constant matrix that several kernels read, so that it is stored once.
#pragma once

#include "loop/host.hpp"
#include "loop/transformations/dot_products.hpp"
#include "schedule/cpu_strategy.hpp"

namespace Mln {

/// The steps that each kernel should take before its strategy, by its name.
using SharedLayouts = std::map<std::string, std::vector<InterleaveConstant>>;

/// Left alone, the products of a prompt and of a single token would each pack a weight for their own tiles, and a
/// lookup would need it as it is.
SharedLayouts shared_layouts(const Program& program, const CpuTraits& cpu);

}  // namespace Mln
