#include "tune/setup.hpp"

#include <algorithm>

#include "graph/lower.hpp"
#include "schedule/shared_layouts.hpp"

namespace Mln {
namespace {

void require_tunable(const Model& model, const PipelineOptions& pipeline) {
    if (asks_for_gpu(model.graph))
        throw Error(Diagnostic{"tune searches the CPU's schedules, but the policy asks for cuda",
                               {},
                               {"add --device local to tune a build for the CPU"}});
    if (pipeline.target.traits.is_small)
        fail("there is nothing to tune for {}: a microcontroller's strategy has no choices", pipeline.target.triple);
    if (pipeline.disabled.contains("schedule"))
        fail("there is nothing to tune, as passes.disable leaves out \"schedule\"");
}

bool runs_here(const Target& target) {
    const Target host = find_target();
    return host.architecture == target.architecture && includes(host, target);
}

Target choose_variant(const PipelineOptions& pipeline, const TuneOptions& options) {
    std::vector<Target> targets = pipeline.targets();
    const std::string all = join_as(targets, std::mem_fn(&Target::cpu));
    if (!options.variant.empty())
        std::erase_if(targets, [&](const Target& each) { return each.cpu != options.variant; });
    if (targets.empty())
        throw Error(Diagnostic{"the build has no variant for " + options.variant, {}, {"its CPUs are " + all}});
    const std::string oldest = targets.front().cpu;
    if (options.runs_here && options.picks.empty()) std::erase_if(targets, std::not_fn(runs_here));
    if (targets.empty())
        throw Error(Diagnostic{fmt::format("this machine cannot run code for {} on {}", oldest, pipeline.target.triple),
                               {},
                               {"measure on one that can, with --runner COMMAND"}});
    return targets.back();
}

/// The positions of the arguments that are constants which another kernel reads too, by the names of the kernels.
std::map<std::string, std::set<size_t>> shared_constants(const Program& program) {
    std::map<std::string, std::map<std::string, std::set<size_t>>> readers;
    for (const Host::Function& function : program.functions) {
        std::map<std::string, std::string> sources;
        for (const Host::Buffer& buffer : function.buffers)
            if (buffer.storage == Host::Storage::Constant) sources[buffer.name] = buffer.source;
        Host::walk(function.body, [&](const Host::Statement& statement) {
            const auto* call = std::get_if<Host::Call>(&statement.node);
            for (size_t i = 0; call && i < call->arguments.size(); ++i)
                if (sources.contains(call->arguments[i])) readers[sources[call->arguments[i]]][call->kernel].insert(i);
        });
    }
    std::map<std::string, std::set<size_t>> shared;
    for (auto& [source, kernels] : readers)
        if (kernels.size() > 1)
            for (auto& [kernel, positions] : kernels) shared[kernel].merge(positions);
    return shared;
}

}  // namespace

TuningSetup set_up_tuning(const Model& model, const PipelineOptions& pipeline, const TuneOptions& options) {
    require_tunable(model, pipeline);
    const Target target = choose_variant(pipeline, options);
    Dumps none;
    TuningSetup setup{{run_pipeline(model.graph, pipeline, none), {}, model.checkpoint, pipeline}};
    Compilation& compilation = setup.model.compilation;
    setup.target = {compilation.record.triple, compilation.record.cpus, compilation.record.graph_hash};

    // From here on there is one CPU. Its kernels are still those of the graph that all share.
    compilation.record = record_for(std::move(compilation.record), target.cpu);
    compilation.newer_programs.clear();
    setup.model.pipeline.target = target;
    setup.model.pipeline.newer_targets.clear();

    const Program& lowered = setup.model.lowered = lower(compilation.graph);
    const SharedLayouts layouts = shared_layouts(lowered, target.traits);
    std::map<std::string, std::set<size_t>> shared = shared_constants(lowered);
    setup.kernels.reserve(lowered.kernels.size());
    for (const Kernel& kernel : lowered.kernels)
        setup.kernels.emplace_back(KernelSetting{kernel, layouts.at(kernel.name), shared[kernel.name], target.traits,
                                                 pipeline.hot_sizes, options.strategy},
                                   compilation.record.kernels.at(setup.kernels.size()).steps);
    return setup;
}

}  // namespace Mln
