// Runs a kernel that is on cuda in the simulator, on the evaluator's data.
#pragma once

#include "loop/transformations/meaning.hpp"
#include "schedule/gpu_strategy.hpp"

namespace Mln {

/// Expects the code of `scheduled` to compute what the evaluator gives for `original`, at each of the sizes or, with
/// none, at awkward ones. Gives its PTX. A fault in the simulator is thrown.
std::string expect_simulated_as_evaluated(const Kernel& original, const Kernel& scheduled,
                                          std::vector<Sizes> sizes = {}, const GpuTraits& gpu = {});

}  // namespace Mln
