// Post-training quantisation: runs the f32 model on the samples, and takes the steps that make its products integer.
#pragma once

#include "driver/build.hpp"

namespace Mln {

/// Whether a policy has i8, u8 or i16.
bool needs_calibration(const Plan& plan);

/// What PipelineOptions::calibrate is to be. It runs with the providers and the jobs of `pipeline`.
std::function<void(Recorder<Graph>&)> calibration_for(const Plan& plan, const Checkpoint& checkpoint,
                                                      const ListedSamples& samples, const PipelineOptions& pipeline,
                                                      const std::function<void(const Diagnostic&)>& warn);

}  // namespace Mln
