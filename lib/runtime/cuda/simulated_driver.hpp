// The driver API over the simulator, for artifacts that were built for cuda-sim.
#pragma once

#include "runtime/cuda/api.hpp"

namespace Mln::Cuda {

/// It has one GPU, whose memory is the host's. It refuses what NVIDIA's driver refuses, and much that only might go
/// wrong there. After a failure, `error_text` on the same thread gives the whole cause. Any thread may call it.
const Api& simulated_driver();

/// The shared memory that a block may ask for, by compute capability, as in 80.
int most_shared_bytes(int capability);

struct SimulatedCounts {
    size_t kernels_run = 0, graphs_built = 0, graphs_launched = 0, failures = 0;  ///< Since the process started.
    size_t allocations = 0, graphs = 0;                                           ///< Alive now.
};

SimulatedCounts simulated_counts();

}  // namespace Mln::Cuda
