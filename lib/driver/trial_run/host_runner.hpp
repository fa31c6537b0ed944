// Interprets a host program at any stage from lowering on. Each buffer gets memory of its own, planned or not.
#pragma once

#include <mln/runtime/tensor.hpp>

#include "driver/trial_run/kernel_runner.hpp"

namespace Mln {

/// Gives the contents of an input or a constant.
using BufferSource = std::function<Runtime::Tensor(const Host::Buffer&, const Extents&)>;

/// Calls a function once, and gives its outputs without those that report found dimensions. Outputs and state start as
/// zeros. `values` has the dimensions that are not found. Throws Error where a compiled call would fail.
std::vector<Runtime::Tensor> run_function(const Program& program, const Host::Function& function,
                                          const DimensionValues& values, const BufferSource& source, Engine engine);

}  // namespace Mln
