#include "driver/build.hpp"

#include <dlfcn.h>

#include "application/operators.hpp"
#include "driver/cache/cached_build.hpp"
#include "driver/calibration/calibrate.hpp"
#include "frontend/formats/formats.hpp"
#include "frontend/labels.hpp"
#include "graph/custom.hpp"
#include "manifest/plan.hpp"
#include "report/page/page.hpp"
#include "support/lexer.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

std::vector<float> floats_of(const Checkpoint& checkpoint, const std::string& key) {
    const auto found = checkpoint.tensors.find(key);
    if (found == checkpoint.tensors.end() || !is_float(found->second.dtype.value_or(DType::Bool))) return {};
    const StoredTensor& tensor = found->second;
    std::vector<float> values(tensor.row_count() * tensor.row_length());
    tensor.read_rows(0, values);
    tensor.release();
    return values;
}

/// What is settled before a graph is loaded. The application comes first, as its orchestration may own graphs.
struct Preparation {
    Plan plan;
    PipelineOptions pipeline;
    OutputOptions output;
    std::shared_ptr<const InputLog> log;
};

/// Firmware loads no providers. It links their operators itself, so only their shape rules are of use here.
Plan packaged_part(Plan plan, const Target& target) {
    if (target.traits.is_small && plan.entry == EntryKind::Graph) plan.providers.clear();
    return plan;
}

Preparation prepare(const BuildOptions& options) {
    if (options.replay && !options.optimize)
        fail("-O0 takes no steps and --replay takes the record's; give one of them");
    auto log = std::make_shared<const InputLog>();
    Plan plan = plan_for(options);
    PipelineOptions pipeline = pipeline_for(plan, options);

    OutputOptions output{plan.name, options.output.value_or(plan.folder() / "build"), options.emit};
    output.budget = plan.budget;
    output.warn = options.warn;
    output.application = build_application(packaged_part(plan, pipeline.target), pipeline.target.triple, pipeline.jobs);
    add_owned_modules(plan, output.application.tree.modules);
    return {std::move(plan), std::move(pipeline), std::move(output), std::move(log)};
}

/// A bare model's is the one that it lies in.
Path package_folder(const Plan& plan) {
    return plan.manifest.empty() ? canonical(absolute(*plan.graph.model).parent_path()) : plan.folder();
}

Subject load_graphs(Preparation preparation, const BuildOptions& options) {
    const Plan& plan = preparation.plan;
    PipelineOptions& pipeline = preparation.pipeline;
    OutputOptions& output = preparation.output;
    announce({"loading the model"});
    pipeline.tuned = tuned_steps_for(plan, pipeline, options);
    pipeline.providers = std::make_shared<const OperatorProviders>(plan, pipeline.target.triple, output.application);
    Model model = pipeline.providers->load_model(plan);
    if (output.application.parts.providers.size() < plan.providers.size() && custom_operators(model.graph).empty())
        options.warn({"the providers are left out, as a microcontroller cannot load them"});
    if (!output.application.parts.empty() || !is_plain_graph(plan))
        output.logical_names = logical_names(plan, model.graph);
    check_callables(plan, output.application.tree, output.logical_names);
    Formats formats = apply_formats(model, plan, {.jobs = pipeline.jobs, .is_cached = output.is_cached});
    pipeline.hot_sizes = hot_sizes_for(plan, model.graph);
    pipeline.volatile_keys = std::move(formats.volatile_keys);
    ListedSamples samples;
    if (needs_calibration(plan)) {
        samples = list_samples(plan.calibration, model.graph);
        pipeline.calibrate = calibration_for(plan, model.checkpoint, samples, pipeline, options.warn);
    }
    pipeline.is_all_zero = [weights = model.checkpoint.tensors](const std::string& key) {
        return weights.contains(key) && weights.at(key).bytes.find_first_not_of('\0') == std::string_view::npos;
    };
    pipeline.read_weight = [weights = model.checkpoint](const std::string& key) { return floats_of(weights, key); };
    if (!options.calibration.empty() && !pipeline.calibrate)
        options.warn({"--calibration has no effect, as no dtype is i8, u8 or i16", {}, {"add --dtype i8"}});
    for (const Diagnostic& warning : model.warnings) options.warn(warning);
    if (options.simulate && !asks_for_gpu(model.graph))
        options.warn(
            {"--simulate has no effect, as nothing is on cuda", {}, {"--device cuda-sim puts everything there"}});
    output.formats = std::move(formats.applied);
    output.inputs = preparation.log->inputs(package_folder(plan));
    return {std::move(model), std::move(pipeline), std::move(output), std::move(preparation.plan), std::move(samples)};
}

/// They are not removed, as a build that does not write these names cannot be sure that the files are mlnc's.
void warn_of_stale_outputs(const OutputOptions& output, const BuildOptions& options) {
    std::vector<std::string> stale;
    for (const char* suffix : {".record.json", ".o", ".h"})
        if (std::error_code error; exists(output.folder / (output.name + suffix), error))
            stale.push_back(output.name + suffix);
    if (stale.empty() || !stale.front().ends_with(".record.json")) return;
    options.warn({fmt::format("{} still has {} from a build with a graph", output.folder.string(), join(stale)),
                  {},
                  {"this build has no graph, so it does not replace them; remove them"}});
}

StagedBuild build_without_graph(Preparation preparation, const BuildOptions& options) {
    refuse_graph_settings(preparation.plan, options);
    check_callables(preparation.plan, preparation.output.application.tree, {});
    warn_of_stale_outputs(preparation.output, options);
    preparation.output.inputs = preparation.log->inputs(preparation.plan.folder());
    return stage_outputs(preparation.pipeline.target.triple, preparation.output);
}

/// Such as `sem_init`, for a model called "sem".
void warn_of_taken_symbol(const std::string& name, const BuildOptions& options) {
    if (!dlsym(RTLD_DEFAULT, (name + "_init").c_str())) return;
    options.warn({fmt::format("a system library has a function {}_init too, which this model's would replace", name),
                  {},
                  {"if you link the object into a program, choose another name with --name"}});
}

StagedBuild build_with(CachedBuild& cached) {
    const BuildOptions& options = cached.options();
    Preparation preparation = prepare(options);
    if (!preparation.plan.has_graph()) return build_without_graph(std::move(preparation), options);
    warn_of_taken_symbol(preparation.output.name, options);
    preparation.output.is_cached = true;
    Subject subject = load_graphs(std::move(preparation), options);
    if (std::optional<StagedBuild> restored = cached.restore(subject)) return std::move(*restored);
    StagedBuild staged;
    with_dumps(subject, options, [&](Dumps& dumps) {
        const Compilation compilation = run_pipeline(std::move(subject.model.graph), subject.pipeline, dumps);
        staged = stage_outputs(compilation, subject.model.checkpoint, subject.pipeline, subject.output);
    });
    cached.keep(subject, staged);
    return staged;
}

}  // namespace

Subject load_subject(const BuildOptions& options) {
    Preparation preparation = prepare(options);
    if (preparation.plan.has_graph()) return load_graphs(std::move(preparation), options);
    throw Error(
        Diagnostic{fmt::format("this command is for graphs, but package {} has none", quote(preparation.plan.name)),
                   {},
                   {"build it, and try it with `mlnc run`"}});
}

void with_dumps(Subject& subject, const BuildOptions& options, const std::function<void(Dumps&)>& work) {
    const PageSubject page{subject.output.name, subject.pipeline.targets(), options.dump_profile, options.dump_times};
    with_page(options.dump_passes, page, [&](Dumps& dumps) {
        subject.output.journal = dumps.journal();
        work(dumps);
    });
    subject.output.journal = nullptr;
}

StagedBuild build(const BuildOptions& options) {
    CachedBuild cached(options);
    StagedBuild staged = build_with(cached);
    if (const std::string summary = take_cache_summary(); !summary.empty()) announce({"from the cache: " + summary});
    return staged;
}

}  // namespace Mln
