// Generates code and weights, and writes the files of a build.
#pragma once

#include "application/application.hpp"
#include "driver/pipeline.hpp"
#include "frontend/checkpoint/checkpoint.hpp"
#include "manifest/applied_format.hpp"
#include "manifest/plan.hpp"
#include "support/input_log.hpp"

namespace Mln {

struct OutputOptions {
    std::string name;
    Path folder;
    std::vector<std::string> emit;       ///< Of "ll", "asm" and "so".
    std::vector<AppliedFormat> formats;  ///< For the report.
    BuiltApplication application;
    std::vector<std::string> logical_names;  ///< One for each entrypoint, or none if each is "model.NAME".
    BudgetPlan budget;                       ///< Nothing is written if the build is over it.
    std::function<void(const Diagnostic&)> warn = [](const Diagnostic&) {};
    Journal* journal = nullptr;  ///< Is given the assembly and the PTX.
    BuildInputs inputs;
    bool is_cached = false;  ///< Code is looked up in the cache, and kept there.

    bool emits(std::string_view kind) const;
};

struct BuildResult {
    std::vector<Path> files;
    std::string report;
    std::string placement;  ///< What runs where, if the policy asks for a GPU.
    std::string tuning;     ///< Which kernels took tuned steps, if any were looked up.
    BuildInputs inputs;
};

/// A build whose files wait in a hidden folder. So all else that can fail comes first, and leaves the earlier ones.
struct StagedBuild {
    BuildResult result;
    std::unique_ptr<const TemporaryFolder> staging;  ///< May lack files that are already right.

    /// Makes the files appear, with the time of now.
    void publish() const;
};

StagedBuild stage_outputs(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                          const OutputOptions& options);

/// The same for an application that has no graph: its artifact and its report.
StagedBuild stage_outputs(const std::string& triple, const OutputOptions& options);

/// Writes only the artifact, into a folder of the caller's own, and gives its path.
Path write_only_artifact(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                         const Path& folder);

}  // namespace Mln
