// Compares two builds of a model that rounds values to codes as it runs.
//
// Where a float lies next to the border between two codes, its last bit decides the code, and from there on two sound
// builds differ by whole steps. So the reference does not round on its own. It checks each rounding of the build's
// against its own floats, and goes on from the build's values. No flip is passed on, and the tolerance stays as it is.
#pragma once

#include "driver/verify/samples.hpp"

namespace Mln {

/// Whether an entrypoint rounds values that depend on its inputs.
bool rounds_at_run_time(const Graph& graph);

/// `baseline` is a graph that `build` came from by further steps, and `loaded` is that build.
/// Outputs that a sample was given with are still what is expected.
Agreement judge_in_lockstep(const Trials& trials, const Graph& baseline, const Compilation& build, const Loaded& loaded,
                            std::span<const Sample> samples, const Criteria& criteria);

}  // namespace Mln
