// Where a build looks for kernels' steps before it asks the strategy: a tuned file, and then a cache.
#pragma once

#include <memory>

#include "driver/tuning/step_cache.hpp"
#include "manifest/plan.hpp"

namespace Mln {

struct StepSources {
    Path path;
    std::optional<Record> file;  ///< What is at `path`, as `as_tuned` gives it.
    std::optional<StepCache> cache;
    StepCache::Warn warn;
};

/// Null if the plan names neither. A manifest's file may be missing, as it is until tuning has run; a flag's may not.
std::shared_ptr<const StepSources> step_sources(const TuningPlan& plan, const StepCache::Warn& warn);

std::optional<StepCache> cache_of(const TuningPlan& plan, const StepCache::Warn& warn);

/// Throws Error unless `tuned`, which was read from `file`, is for the triple, the GPU and some CPU of `build`.
void require_tuned_for(const Record& tuned, const Record& build, const Path& file);

}  // namespace Mln
