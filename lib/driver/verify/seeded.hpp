// Samples for a model that is given none.
#pragma once

#include "driver/inputs.hpp"
#include "driver/verify/samples.hpp"

namespace Mln {

/// Up to `count` samples that the plain build of the graph accepts, with what it gives for them. The executor is that
/// build's. Throws Error if it accepts none.
std::vector<Sample> seeded_samples(const Graph& graph, const LoadedModel& plain, const Metadata::Entrypoint& entry,
                                   Executor& executor, int count, Random& random);

/// A cache that the samples before it have filled is reset first. That happens at the same sample in any build.
std::vector<Runtime::Tensor> run_sample(Executor& executor, const Sample& sample);

/// Runs the sample, and expects what comes out unless the sample has outputs of its own.
void run_as_reference(Executor& executor, Sample& sample);

}  // namespace Mln
