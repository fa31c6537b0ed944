#include "driver/tuning/remote_steps.hpp"

#include "driver/tuning/tuned_kernels.hpp"
#include "loop/recorded_hash.hpp"

namespace Mln {

void take_remote_steps(Recorder<Kernel>& recorder, const Target& target, const StepCache& cache,
                       const StepCache::Warn& warn) {
    const Kernel& kernel = recorder.ir();
    const Record fetched = cache.fetch({.triple = target.triple,
                                        .cpus = {target.cpu},
                                        .kernels = {{recorded_hash(kernel), kernel.name}},
                                        .cuda = kernel.device == Device::Cuda ? target.gpu.name() : ""});
    if (fetched.kernels.empty()) return warn({fmt::format("the cache gave no steps for kernel {}", kernel.name)});
    const std::vector<Step>& steps = fetched.kernels.front().steps;
    if (const Refusal refusal = recheck(kernel, steps, loop_transformations()))
        return warn({"the cache's steps are rejected: " + *refusal});
    Replayer(loop_transformations()).replay(recorder, steps, "the cache's entry");
}

}  // namespace Mln
