// An artifact that holds several versions of a model, each with other schedules for some kernels.
#pragma once

#include "driver/pipeline.hpp"
#include "frontend/checkpoint/checkpoint.hpp"

namespace Mln {

/// What all trial builds are made of.
struct TrialModel {
    Compilation compilation;  ///< Only its graph and what describes it are used.
    Program lowered;
    Checkpoint checkpoint;
    PipelineOptions pipeline;  ///< For one CPU.
};

/// Scheduled kernels, by their positions in the lowered program.
using Lane = std::map<size_t, const Kernel*>;

/// The first lane has every kernel. Each later one has those in which it differs, and shares the others' code and
/// weights with the first.
struct TrialPlan {
    std::vector<Lane> lanes;
    /// The kernels whose results every lane gives as further outputs, as the model's own may hide a fault.
    std::set<size_t> probed;
};

/// The name of a lane's copy of an entrypoint or a kernel.
std::string name_in_lane(const std::string& name, size_t lane);

/// The position of the kernel of each call, in the order of a profile.
std::vector<size_t> kernels_called(const Program& lowered, const std::string& entrypoint);

/// Gives the artifact's path.
Path write_trial_build(const TrialModel& model, const TrialPlan& plan, const Path& folder);

}  // namespace Mln
