#include "driver/verify/verify.hpp"

#include <algorithm>

#include "driver/verify/outcome.hpp"
#include "driver/verify/referee.hpp"
#include "driver/verify/seeded.hpp"

namespace Mln {
namespace {

class Verifier {
public:
    /// `build` is what runs as the compilation. Without it, that is loaded by itself.
    Verifier(const Model& model, const PipelineOptions& pipeline, const Compilation& compilation,
             const VerifyOptions& options, Loaded build = nullptr)
        : graph_(model.graph),
          compilation_(compilation),
          record_(compilation.record),
          options_(options),
          trials_(model, pipeline, options.threads),
          build_(build ? std::move(build) : trials_.load(compilation)) {}

    Verdict verify() {
        if (build_->metadata().gpu) require_gpu();
        std::vector<Sample>& samples = samples_ = options_.are_seeded() ? seed() : read();
        const size_t given = std::ranges::count_if(samples, &Sample::has_given_outputs);
        if (!options_.are_seeded() && given < samples.size()) complete(samples);

        const std::string reference = record_.cuda.empty() ? "the -O0 build" : "the -O0 build for the CPU";
        Verdict verdict{given == 0                ? reference
                        : given == samples.size() ? "the given outputs"
                                                  : "the given outputs and " + reference};
        for (const Sample& sample : samples) verdict.samples.push_back(sample.name);
        verdict.criteria = options_.criteria;
        verdict.agreement = referee(trials_, compilation_, build_, samples, options_.criteria);
        const Record suspects = given == 0 ? judge_steps_before_quantizing(verdict.agreement) : record_;
        if (verdict.agreement.outputs.empty() && !verdict.agreement.refusal)
            fail("the model has no outputs to compare; take one out of [state]");
        if (options_.criteria.least_top1 && verdict.agreement.top1.rows == 0 && !verdict.agreement.refusal)
            fail("--top1 needs the first output to be compared, and to have more than one class");
        if (verdict.agreement.passed || options_.skip_diagnosis) return verdict;

        verdict.plain_build_fails = count_steps(record_) == 0 || !passes_without_steps(samples);
        if (!verdict.plain_build_fails) verdict.diagnosis = diagnose(trials_, suspects, samples, options_.criteria);
        return verdict;
    }

    /// Those that `verify` ran.
    std::span<const Sample> samples() const { return samples_; }

private:
    /// The reference of a calibrated build shares those steps, so they are judged by themselves, in floats. Gives the
    /// steps that `agreement` is about afterwards.
    Record judge_steps_before_quantizing(Agreement& agreement) const {
        const size_t steps = quantizing_steps(record_).first;
        if (!agreement.passed || steps == 0) return record_;
        const Compilation floats = trials_.replay(prefix_of(record_, steps));
        Agreement before = referee(trials_, floats, trials_.load(floats), samples_, options_.criteria);
        if (before.passed) return record_;
        agreement = std::move(before);
        return prefix_of(record_, steps);
    }

    /// A missing GPU is no mismatch. This process must not look for itself, as CUDA does not survive a fork.
    void require_gpu() const {
        if (const std::optional<std::string> failure = run_apart(trials_, build_, {}).failure)
            throw Error(Diagnostic{*failure, {}, {"--device cuda-sim or --simulate verifies without a GPU"}});
    }

    /// It is slow, so it is made only if it is needed.
    const Loaded& plain() {
        if (!plain_) plain_ = trials_.load(trials_.reference(graph_));
        return plain_;
    }

    /// Unlike the reference, this build is on the policy's devices.
    bool passes_without_steps(std::span<const Sample> samples) const {
        const Compilation build = trials_.replay(prefix_of(record_, 0));
        return referee(trials_, build, trials_.load(build), samples, options_.criteria).passed;
    }

    std::vector<Sample> seed() {
        const std::string& named = find_entrypoint(*build_, options_.entrypoint).name;
        Executor executor = trials_.start(plain());
        Random random(options_.seed);
        std::vector<Sample> samples;
        for (const Metadata::Entrypoint& entry : plain()->metadata().entrypoints)
            if (options_.entrypoint.empty() || entry.name == named)
                std::ranges::move(seeded_samples(graph_, *plain(), entry, executor, options_.count, random),
                                  std::back_inserter(samples));
        return samples;
    }

    std::vector<Sample> read() const {
        const Metadata::Entrypoint& entry = find_entrypoint(*build_, options_.entrypoint);
        std::vector<Sample> samples;
        if (options_.samples)
            samples = read_samples(entry, *options_.samples);
        else
            samples.push_back(read_sample(entry, options_.inputs, options_.expected));
        // Inputs that do not fit are the caller's fault, and no mismatch.
        for (const Sample& sample : samples)
            about(sample, [&] {
                check_inputs(entry, views_of(sample.inputs));
                bind_dimensions(build_->metadata().dimensions, entry, views_of(sample.inputs));
            });
        return samples;
    }

    /// Those without outputs of their own get the plain build's.
    void complete(std::span<Sample> samples) {
        Executor executor = trials_.start(plain());
        for (Sample& sample : samples) about(sample, [&] { run_as_reference(executor, sample); });
    }

    static void about(const Sample& sample, const std::function<void()>& action) {
        try {
            action();
        } catch (const Error& error) {
            Diagnostic cause = error.diagnostics().front();
            cause.message = fmt::format("in {}: {}", sample.name, cause.message);
            throw Error(std::move(cause));
        }
    }

    const Graph& graph_;
    const Compilation& compilation_;
    const Record& record_;
    VerifyOptions options_;
    Trials trials_;
    Loaded build_, plain_;
    std::vector<Sample> samples_;
};

/// Of the types that the policy lowers floats to.
DType coarsest_type(const Graph& graph) {
    DType coarsest = DType::Float64;
    for (const NodeId id : graph.nodes()) {
        const std::optional<DType> dtype = graph.node(id).annotations.policy.dtype;
        if (dtype == DType::BFloat16) return *dtype;
        if (dtype == DType::Float16) coarsest = *dtype;
    }
    return coarsest;
}

VerifyOptions adapted_to(const Model& model, VerifyOptions options) {
    options.criteria.tolerance.computed_in = coarsest_type(model.graph);
    return options;
}

void require_runnable(const Target& target) {
    const Target host = find_target();
    if (target.architecture == host.architecture) return;
    const char* elsewhere = target.traits.is_small ? "verify here" : "verify on such a machine, or here";
    throw Error(Diagnostic{fmt::format("`mlnc verify` runs the build, and code for {} cannot run here", target.triple),
                           {},
                           {fmt::format("{} with --target {}", elsewhere, host.triple)}});
}

Verdict judge_with_precision(const Subject& subject, const PipelineOptions& pipeline, const Compilation& compilation,
                             const VerifyOptions& options, Loaded build = nullptr) {
    Verifier verifier(subject.model, pipeline, compilation, adapted_to(subject.model, options), std::move(build));
    Verdict verdict = verifier.verify();
    if (loses_precision(subject.plan) && !options.skip_modules && !verdict.agreement.refusal) {
        const bool takes_calibration = options.are_seeded() && !subject.plan.calibration.calls.empty();
        verdict.precision =
            measure_precision(subject, compilation.graph,
                              takes_calibration ? std::span<const Sample>() : verifier.samples(), options.threads);
    }
    return verdict;
}

/// Each variant runs from the one artifact. A fault is then looked for in builds for its CPU alone.
Verdict judge_variants(const Subject& subject, const Compilation& compilation, VerifyOptions options) {
    const TemporaryFolder folder;
    const Path artifact = write_only_artifact(compilation, subject.model.checkpoint, subject.pipeline, folder.path());
    const std::string best = LoadedModel(artifact).cpu();
    const bool skips_modules = options.skip_modules;
    Verdict verdict;
    std::vector<std::string> ran, skipped;
    for (const Target& target : subject.pipeline.targets()) {
        if (!includes(find_target(), target)) {
            skipped.push_back(target.cpu);
        } else if (ran.empty() || verdict.agreement.passed) {
            PipelineOptions alone = subject.pipeline;
            alone.target = target;
            alone.newer_targets.clear();
            const Compilation variant =
                Trials(subject.model, alone, options.threads).replay(record_for(compilation.record, target.cpu));
            options.skip_modules = skips_modules || target.cpu != best;
            verdict = judge_with_precision(subject, alone, variant, options,
                                           std::make_shared<const LoadedModel>(artifact, target.cpu));
            ran.push_back(target.cpu);
        }
    }
    verdict.cpus = std::move(ran);
    verdict.skipped_cpus = std::move(skipped);
    return verdict;
}

}  // namespace

Verdict verify_compilation(const Model& model, const PipelineOptions& pipeline, const Compilation& compilation,
                           const VerifyOptions& options) {
    return Verifier(model, pipeline, compilation, adapted_to(model, options)).verify();
}

Verdict verify_build(const BuildOptions& build, const VerifyOptions& options) {
    Subject subject = load_subject(build);
    if (!build.optimize && options.expected.empty() && !options.samples && !asks_for_gpu(subject.model.graph))
        fail("the -O0 build would be compared with itself; leave out -O0, or give outputs with -e or --samples");
    require_runnable(subject.pipeline.target);
    Verdict verdict;
    std::optional<StagedBuild> staged;
    with_dumps(subject, build, [&](Dumps& dumps) {
        const Compilation compilation = run_pipeline(subject.model.graph, subject.pipeline, dumps);
        verdict = subject.pipeline.newer_targets.empty()
                      ? judge_with_precision(subject, subject.pipeline, compilation, options)
                      : judge_variants(subject, compilation, options);
        if (verdict.agreement.passed && build.output)
            staged = stage_outputs(compilation, subject.model.checkpoint, subject.pipeline, subject.output);
    });
    if (staged) staged->publish();
    return verdict;
}

}  // namespace Mln
