// RPCNodeTransform on a single kernel.
#pragma once

#include "codegen/target.hpp"
#include "driver/tuning/step_cache.hpp"
#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Takes the steps that the cache has for the kernel as it is. If there are none that apply, it warns and takes none.
void take_remote_steps(Recorder<Kernel>& recorder, const Target& target, const StepCache& cache,
                       const StepCache::Warn& warn);

}  // namespace Mln
