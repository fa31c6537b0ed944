// `mlnc bench --against`: times two artifacts in turns.
#pragma once

#include "calls.hpp"

namespace Mln {

struct AgainstOptions {
    std::optional<Path> baseline;
    std::optional<double> most_slowdown;
};

/// Prints the comparison of at least `least_pairs` runs. Then throws Error if the artifact is slower than the options
/// allow.
void bench_against(const BenchOptions& options, const AgainstOptions& against);

}  // namespace Mln
