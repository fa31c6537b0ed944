// What a search starts from: one CPU's build of the model, and its kernels with their starting steps.
#pragma once

#include "tune/tuner.hpp"

namespace Mln {

struct TuningSetup {
    TrialModel model;
    Record target;                    ///< The build's record with no steps. It lists every CPU.
    std::vector<Candidates> kernels;  ///< They go with the lowered program's.
};

/// Throws Error if the build is not one that can be tuned.
TuningSetup set_up_tuning(const Model& model, const PipelineOptions& pipeline, const TuneOptions& options);

}  // namespace Mln
