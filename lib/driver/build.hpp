// `mlnc build`: from a manifest or a model, and flags, to the files.
#pragma once

#include "driver/build_options.hpp"
#include "driver/calibration/sample_files.hpp"
#include "driver/outputs.hpp"
#include "frontend/model.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// A model, and how the manifest and the flags say that it is to be compiled.
struct Subject {
    Model model;
    PipelineOptions pipeline;
    OutputOptions output;
    Plan plan;
    ListedSamples samples;  ///< Valid only if the pipeline calibrates.
};

/// Throws Error, also if there is no graph.
Subject load_subject(const BuildOptions& options);

/// Runs `work` with the dumps that the options ask for, and then writes their page.
void with_dumps(Subject& subject, const BuildOptions& options, const std::function<void(Dumps&)>& work);

/// The caller publishes the files.
StagedBuild build(const BuildOptions& options);

}  // namespace Mln
