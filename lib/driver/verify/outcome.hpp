// Runs a build that is in doubt, in a process of its own, so that a crash is a result like any other.
#pragma once

#include "driver/verify/samples.hpp"

namespace Mln {

struct Outcome {
    std::vector<std::vector<Runtime::Tensor>> outputs;  ///< Of each sample, up to the first that fails.
    std::optional<std::string> failure;                 ///< Why that one did.
};

/// State starts as zeros. With no samples, it only tells whether the build can start.
Outcome run_apart(const Trials& trials, const Loaded& build, std::span<const Sample> samples);

}  // namespace Mln
