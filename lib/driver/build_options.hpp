// The flags of a build, and the settings that follow from them and the manifest.
#pragma once

#include "driver/pipeline.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// What the command line says. It overrides the manifest.
struct BuildOptions {
    Path input = ".";
    std::optional<Path> output;
    std::vector<std::string> dimensions, shapes, values;
    std::optional<std::string> name, device, triple, dtype;
    std::vector<std::string> cpus, emit;
    std::optional<Path> dump_passes, replay;
    int jobs = 0;  ///< 0 is one for each CPU.
    bool optimize = true;
    std::optional<std::string> cuda;
    bool simulate = false;  ///< Whatever is on cuda is built for cuda-sim.
    std::optional<std::string> format;
    std::vector<std::string> calibration;
    std::function<void(const Diagnostic&)> warn = [](const Diagnostic&) {};
    std::vector<std::string> hot_sizes;
    std::optional<Path> tuned;
    std::optional<std::string> cache;  ///< A URL. An empty one means no cache, whatever the manifest says.
    bool takes_tuned = true;           ///< Without it, neither a tuned file nor a cache is read.
    std::optional<Path> dump_profile;  ///< What `bench --profile --json` printed, for the page of the dumps.
    bool dump_times = true;            ///< The page shows the time of each pass, and so differs from run to run.
};

/// The manifest at the input's path, or the plan for a bare model, with what the flags change. Throws Error.
Plan plan_for(const BuildOptions& options);

/// All that needs no model: the targets, the passes, the jobs and the record to replay. Throws Error.
PipelineOptions pipeline_for(const Plan& plan, const BuildOptions& options);

/// The plan's hot sizes, under the graph's names for their dimensions. Throws Error if they are too many.
HotSizes hot_sizes_for(const Plan& plan, const Graph& graph);

/// Null if there are none. Where the strategy would not run, the manifest's are left unread and a flag's are an Error.
std::shared_ptr<const StepSources> tuned_steps_for(const Plan& plan, const PipelineOptions& pipeline,
                                                   const BuildOptions& options);

/// For a plan without a graph: throws Error or warns for what only a graph can take, which would otherwise be ignored.
void refuse_graph_settings(const Plan& plan, const BuildOptions& options);

}  // namespace Mln
