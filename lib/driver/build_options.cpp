#include "driver/build_options.hpp"

#include <algorithm>

#include "driver/cpu_list.hpp"
#include "driver/tuning/sources.hpp"
#include "frontend/import/model_file.hpp"
#include "manifest/faults.hpp"
#include "manifest/flags.hpp"
#include "manifest/policy_flags.hpp"
#include "runtime/thread_pool.hpp"
#include "support/lexer.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

void require_choice(std::string_view flag, const std::optional<std::string>& value,
                    const std::vector<std::string>& choices) {
    if (!value || std::ranges::count(choices, *value) > 0) return;
    std::vector<std::string> notes = suggest(respell(*value), choices);
    notes.push_back("the choices are " + join(choices));
    throw Error(Diagnostic{fmt::format("{} {} is not supported", flag, *value), {}, notes});
}

bool names_gpu(const std::optional<std::string>& device) {
    return device == "cuda" || device == "cuda-sim";
}

void apply_flags(Plan& plan, const BuildOptions& options) {
    for (const std::string& flag : options.dimensions) set_dimension(plan, flag);
    for (const std::string& flag : options.hot_sizes) set_hot_sizes(plan, flag);
    for (const std::string& flag : options.shapes) set_shape(plan, flag);
    for (const std::string& flag : options.values) set_value(plan, flag);
    set_calibration(plan.calibration, options.calibration);
    if (options.tuned) plan.tuning.tuned = Located<Path>{*options.tuned, {"--tuned"}};
    if (options.cache) plan.tuning.cache = Located<std::string>{*options.cache, {"--cache"}};
    if (options.name) {
        if (!is_identifier(*options.name))
            throw Error(Diagnostic{fmt::format("--name {} is not a C identifier", quote(*options.name)),
                                   {},
                                   {"try --name " + make_identifier(*options.name)}});
        plan.name = *options.name;
    }
    require_choice("--dtype", options.dtype, policy_dtypes());
    require_choice("--device", options.device, {"local", "cpu", "cuda", "cuda-sim"});
    if (options.dtype) set_dtype(plan.policies, options.dtype == "f32" ? std::nullopt : parse_dtype(*options.dtype));
    if (options.device) set_device(plan.policies, names_gpu(options.device) ? Device::Cuda : Device::Local);
    if (options.format) set_format(plan.policies, *options.format);
    if (options.device || options.simulate)
        for (PolicyRule& rule : plan.policies) rule.policy.simulated = false;
}

std::vector<Target> choose_targets(const TargetPlan& plan, const BuildOptions& options) {
    const Target planned =
        plan.triple ? located(plan.triple->location, [&] { return find_target(plan.triple->value); }) : find_target();
    const Target target = options.triple ? find_target(options.triple) : planned;
    std::vector<Located<std::string>> cpus;
    cpus.reserve(options.cpus.size());
    for (const std::string& cpu : options.cpus) cpus.push_back({cpu, {"--cpu"}});
    // The manifest's CPUs are for the manifest's triple.
    if (cpus.empty() && target.architecture == planned.architecture) cpus = plan.cpus;
    return find_targets(target.triple, cpus, options.warn);
}

void choose_gpu(const Plan& plan, const BuildOptions& options, PipelineOptions& pipeline) {
    if (options.cuda)
        pipeline.target.gpu = find_gpu(*options.cuda);
    else if (const auto& name = plan.target.cuda)
        pipeline.target.gpu = located(name->location, [&] { return find_gpu(name->value); });
    const GpuChoice choice = gpu_of(plan.policies);
    pipeline.target.simulated = choice.simulated || options.simulate || options.device == "cuda-sim";
    pipeline.ordinal = choice.ordinal;
}

std::set<std::string> disabled_passes(const Plan& plan, const BuildOptions& options) {
    const std::vector<std::string> all = optional_passes();
    std::set<std::string> disabled;
    if (!options.optimize) disabled.insert(all.begin(), all.end());
    for (const Located<std::string>& pass : plan.disabled_passes) {
        disabled.insert(pass.value);
        if (std::ranges::count(all, pass.value) > 0) continue;
        if (std::ranges::count(graph_passes(), pass.value, &GraphPass::name) > 0)
            throw Error(Diagnostic{fmt::format("the pass {} cannot be disabled", quote(pass.value)),
                                   pass.location,
                                   {"it carries out the policy, so change that instead"}});
        std::vector<std::string> notes = suggest(pass.value, all);
        notes.push_back("the passes are " + join(all));
        throw Error(Diagnostic{"there is no pass called " + quote(pass.value), pass.location, notes});
    }
    return disabled;
}

/// The graph's name for a dimension is the plan's made an identifier, with underscores after it where that is taken.
std::optional<std::string> name_in_graph(const std::string& planned, const Plan& plan, const Graph& graph) {
    const auto is_anothers = [&](const std::string& name) {
        return name != planned && std::ranges::any_of(plan.dimensions, [&](const DimensionPlan& each) {
                   return each.dimension.name == name;
               });
    };
    std::string name = make_identifier(planned);
    for (size_t tries = 0; tries <= plan.dimensions.size(); ++tries, name += '_')
        if (graph.ranges().declares(name) && !is_anothers(name)) return name;
    return std::nullopt;
}

}  // namespace

Plan plan_for(const BuildOptions& options) {
    Plan plan = Import::stands_for_model(options.input) ? bare_plan(options.input) : load_plan(options.input);
    apply_flags(plan, options);
    return plan;
}

PipelineOptions pipeline_for(const Plan& plan, const BuildOptions& options) {
    const std::vector<Target> targets = choose_targets(plan.target, options);
    PipelineOptions pipeline{targets.front(), disabled_passes(plan, options)};
    pipeline.newer_targets.assign(targets.begin() + 1, targets.end());
    choose_gpu(plan, options, pipeline);
    pipeline.jobs = options.jobs > 0 ? options.jobs : available_cpus();
    if (options.replay) pipeline.replay = parse_record(read_text(*options.replay), options.replay->string());
    return pipeline;
}

HotSizes hot_sizes_for(const Plan& plan, const Graph& graph) {
    constexpr size_t most_versions = 16;
    HotSizes sizes;
    size_t versions = 1;
    for (const auto& [dimension, location, hot] : plan.dimensions) {
        const std::optional<std::string> name = name_in_graph(dimension.name, plan, graph);
        if (hot.empty() || !name) continue;
        sizes[*name] = hot;
        versions *= hot.size();
        if (versions > most_versions)
            throw Error(Diagnostic{fmt::format("the hot sizes have more than {} combinations", most_versions),
                                   location,
                                   {"each is compiled by itself, so list only the sizes that calls have most often"}});
    }
    return sizes;
}

std::shared_ptr<const StepSources> tuned_steps_for(const Plan& plan, const PipelineOptions& pipeline,
                                                   const BuildOptions& options) {
    if (!options.takes_tuned) return nullptr;
    if (!pipeline.replay && !pipeline.disabled.contains("schedule")) return step_sources(plan.tuning, options.warn);
    if (options.tuned || !options.cache.value_or("").empty())
        fail("{} gives kernels steps, but {}; give one of them", options.tuned ? "--tuned" : "--cache",
             pipeline.replay    ? "--replay takes only the record's"
             : options.optimize ? "passes.disable leaves out \"schedule\""
                                : "-O0 takes none");
    return nullptr;
}

void refuse_graph_settings(const Plan& plan, const BuildOptions& options) {
    Faults faults;
    const auto refuse = [&](const std::string& setting, const std::optional<Location>& location) {
        faults.add({fmt::format("{} is for a graph, but package {} has none", setting, quote(plan.name)),
                    location,
                    {"remove it, or give the orchestration a graph: its own, or that of a package in `uses`"}});
    };
    for (const PolicyRule& rule : plan.policies)
        if (!is_flag(rule.path.location)) refuse("policy " + quote(rule.path.value), rule.path.location);
    for (const DimensionPlan& each : plan.dimensions) refuse("dimension " + quote(each.dimension.name), each.location);
    for (const InputPlan& input : plan.inputs) refuse("input " + quote(input.name), input.location);
    for (const HookPlan& hook : plan.hooks) refuse("hook " + quote(hook.function.value), hook.function.location);
    if (plan.budget.memory) refuse("budget.memory", plan.budget.memory->location);
    if (plan.budget.operations) refuse("budget.operations", plan.budget.operations->location);
    if (options.replay) refuse("--replay", {});
    faults.raise();
    for (const auto& [flag, is_given] : {std::pair{"--dtype", options.dtype.has_value()},
                                         {"--format", options.format.has_value()},
                                         {"--device", names_gpu(options.device)},
                                         {"--calibration", !options.calibration.empty()},
                                         {"--tuned", options.tuned.has_value()},
                                         {"--cache", options.cache.has_value()},
                                         {"--emit", !options.emit.empty()},
                                         {"--dump-passes", options.dump_passes.has_value()}})
        if (is_given) options.warn({fmt::format("{} has no effect, as there is no graph", flag)});
}

}  // namespace Mln
