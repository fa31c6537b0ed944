// Generates code and weights, and writes the files of a build.
#pragma once

#include "driver/pipeline.hpp"
#include "frontend/checkpoint/checkpoint.hpp"
#include "manifest/applied_format.hpp"

namespace Mln {

struct OutputOptions {
    std::string name;
    Path folder;
    std::vector<std::string> emit;       ///< Of "ll", "asm" and "so".
    std::vector<AppliedFormat> formats;  ///< For the report.

    bool emits(std::string_view kind) const;
};

struct BuildResult {
    std::vector<Path> files;
    std::string report;
    std::string placement;  ///< What runs where, if the policy asks for a GPU.
};

/// The files appear only once all of them are whole.
BuildResult write_outputs(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                          const OutputOptions& options);

/// Writes only the artifact, into a folder of the caller's own, and gives its path.
Path write_only_artifact(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                         const Path& folder);

}  // namespace Mln
