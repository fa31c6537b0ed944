// What it takes to time a graph: its inputs, and runs by the clock.
#pragma once

#include <chrono>
#include <functional>

#include "calls.hpp"
#include "runtime/executor.hpp"
#include "state_files.hpp"

namespace Mln {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start);

/// Throws Error if the artifact has no such graph.
const Metadata::Entrypoint& entrypoint_to_time(const LoadedModel& model, const CallOptions& options);

/// The files that the options name, or else seeded ones.
std::vector<Runtime::Tensor> inputs_to_time(Executor& executor, const LoadedModel& model,
                                            const Metadata::Entrypoint& entry, const BenchOptions& options);

/// In milliseconds, sorted. Each run starts from the same state, so that all do the same work.
std::vector<double> time_runs(Executor& executor, const StartingState& state, const std::function<void()>& call,
                              int runs);

}  // namespace Mln
