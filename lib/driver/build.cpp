#include "driver/build.hpp"

#include <algorithm>

#include "frontend/import/model_file.hpp"
#include "manifest/plan.hpp"
#include "runtime/thread_pool.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

void apply_flags(Plan& plan, const BuildOptions& options) {
    for (const std::string& flag : options.dimensions) set_dimension(plan, flag);
    for (const std::string& flag : options.shapes) set_shape(plan, flag);
    for (const std::string& flag : options.values) set_value(plan, flag);
    if (options.name) {
        if (!is_identifier(*options.name))
            throw Error(Diagnostic{fmt::format("--name {} is not a C identifier", quote(*options.name)),
                                   {},
                                   {"try --name " + make_identifier(*options.name)}});
        plan.name = *options.name;
    }
    if (options.dtype.value_or("f32") != "f32")
        fail("--dtype {} is not supported by this release, which computes in f32", *options.dtype);
    if (options.device.value_or("local") != "local" && options.device != "cpu")
        fail("--device {} is not supported by this release, whose only device is local", *options.device);
    for (PolicyRule& rule : plan.policies) {
        if (options.dtype) rule.policy.dtype.reset();
        if (options.device) rule.policy.device.reset(), rule.policy.ordinal.reset();
    }
}

/// Points a fault at the line of the manifest that caused it.
Target located(const Location& location, const std::optional<std::string>& triple, std::span<const std::string> cpus) {
    try {
        return target_from_flags(triple, cpus);
    } catch (const Error& error) {
        Diagnostic diagnostic = error.diagnostics().front();
        diagnostic.location = location;
        throw Error(std::move(diagnostic));
    }
}

Target choose_target(const TargetPlan& plan, const BuildOptions& options) {
    std::optional<std::string> triple = options.triple;
    // The manifest's CPUs are for the manifest's triple.
    if (triple &&
        find_target(triple).architecture !=
            (plan.triple ? located(plan.triple->location, plan.triple->value, {}) : find_target()).architecture)
        return target_from_flags(triple, options.cpus);
    if (!triple && plan.triple) triple = located(plan.triple->location, plan.triple->value, {}).triple;
    if (!options.cpus.empty() || plan.cpus.empty()) return target_from_flags(triple, options.cpus);
    std::vector<std::string> cpus;
    cpus.reserve(plan.cpus.size());
    for (const Located<std::string>& cpu : plan.cpus) cpus.push_back(cpu.value);
    return located(plan.cpus.back().location, triple, cpus);
}

std::set<std::string> disabled_passes(const Plan& plan, const BuildOptions& options) {
    const std::vector<std::string> all = optional_passes();
    std::set<std::string> disabled;
    if (!options.optimize) disabled.insert(all.begin(), all.end());
    for (const Located<std::string>& pass : plan.disabled_passes) {
        disabled.insert(pass.value);
        if (std::ranges::count(all, pass.value) > 0) continue;
        std::vector<std::string> notes = suggest(pass.value, all);
        notes.push_back("the passes are " + join(all));
        throw Error(Diagnostic{"there is no pass called " + quote(pass.value), pass.location, notes});
    }
    return disabled;
}

}  // namespace

Target target_from_flags(const std::optional<std::string>& triple, std::span<const std::string> cpus) {
    if (cpus.size() > 1)
        throw Error(Diagnostic{"several CPUs in one build are not supported by this release",
                               {},
                               {"name the oldest that the model must run on"}});
    return find_target(triple, cpus.empty() ? std::nullopt : std::optional(cpus.front()));
}

Plan plan_for(const Path& input) {
    return Import::stands_for_model(input) ? bare_plan(input) : load_plan(input);
}

Subject load_subject(const BuildOptions& options) {
    if (options.replay && !options.optimize)
        fail("-O0 takes no steps and --replay takes the record's; give one of them");
    Plan plan = plan_for(options.input);
    apply_flags(plan, options);

    PipelineOptions pipeline{choose_target(plan.target, options), disabled_passes(plan, options)};
    pipeline.jobs = options.jobs > 0 ? options.jobs : available_cpus();
    if (options.replay) pipeline.replay = parse_record(read_file(*options.replay), options.replay->string());

    Model model = load_model(plan);
    for (const Diagnostic& warning : model.warnings) options.warn(warning);
    return {std::move(model),
            std::move(pipeline),
            {plan.name, options.output.value_or(plan.folder() / "build"), options.emit}};
}

BuildResult build(const BuildOptions& options) {
    Subject subject = load_subject(options);
    Dumps dumps(options.dump_passes);
    const Compilation compilation = run_pipeline(std::move(subject.model.graph), subject.pipeline, dumps);
    return write_outputs(compilation, subject.model.checkpoint, subject.pipeline, subject.output);
}

}  // namespace Mln
