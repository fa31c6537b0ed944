// Chooses the loop transformations that spread a kernel over a GPU's blocks and threads.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// What the strategy fits its choices to. Code for one architecture runs on all later ones.
struct GpuTraits {
    int64_t architecture = 80;  ///< As in sm_80.

    std::string name() const { return fmt::format("sm_{}", architecture); }
    bool copies_asynchronously() const { return architecture >= 80; }
    bool has_tensor_cores_for(DType dtype) const {
        return dtype == DType::Float16 || (dtype == DType::BFloat16 && architecture >= 80);
    }
    /// What a block may have on this architecture and on every later one.
    int64_t shared_bytes() const { return (architecture >= 80 ? 99 : 64) << 10; }
};

/// These take a kernel as lowering leaves it.
void schedule_for_gpu(Recorder<Kernel>& recorder, const GpuTraits& gpu);
/// For -O0: one thread for each element of each stage, and nothing else.
void offload_plainly(Recorder<Kernel>& recorder);

}  // namespace Mln
