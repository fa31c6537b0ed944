// How much of the machine this process may use.
#pragma once

#include <optional>

#include "support/files.hpp"

namespace Mln {

struct CpuLimits {
    size_t cpus = 1;              ///< Those that the affinity mask allows.
    std::optional<double> quota;  ///< How many CPUs' worth of time the cgroups grant.

    /// How many threads can stay busy.
    size_t available() const;
};

/// Those of the calling thread. `root` holds the folders proc and sys.
CpuLimits cpu_limits(const Path& root = "/");

inline size_t available_cpus() {
    return cpu_limits().available();
}

}  // namespace Mln
