// Post-training quantisation: runs the f32 model on the samples, and takes the steps that make its products integer.
#pragma once

#include "driver/build.hpp"

namespace Mln {

/// What PipelineOptions::calibrate is to be: nothing unless a policy has i8, u8 or i16.
std::function<void(Recorder<Graph>&)> calibration_for(const Plan& plan, const Checkpoint& checkpoint,
                                                      const std::shared_ptr<const OperatorProviders>& providers,
                                                      size_t jobs, const std::function<void(const Diagnostic&)>& warn);

}  // namespace Mln
