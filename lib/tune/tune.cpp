#include "tune/tune.hpp"

#include <algorithm>
#include <utility>

#include "driver/tuning/sources.hpp"
#include "support/lexer.hpp"
#include "transform/tuned.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

/// A shard's file has only some kernels, so it never takes the place of the whole one unasked.
Path default_output(const Plan& plan, Shard shard) {
    Path whole = plan.tuning.tuned ? plan.tuning.tuned->value : plan.folder() / (plan.name + ".tuned.json");
    if (shard.count == 1) return whole;
    return whole.replace_extension(fmt::format(".{}-of-{}.json", shard.number, shard.count));
}

TuningPlan starting_point(TuningPlan plan, const Path& output) {
    if (plan.tuned && !fs::exists(plan.tuned->value) && plan.tuned->value == output) plan.tuned.reset();
    if ((!plan.tuned || !fs::exists(plan.tuned->value)) && fs::exists(output))
        plan.tuned = Located<Path>{output, {"--output"}};
    return plan;
}

/// Steps that stay keep the speedup that they were once measured to have.
Record with_earlier_speedups(Record entries, const Record& earlier) {
    for (KernelRecord& entry : entries.kernels)
        if (const KernelRecord* old = find_tuned(earlier, entry.hash, entry.cpu);
            old && old->steps == entry.steps && old->speedup > 0)
            entry.speedup = old->speedup;
    return entries;
}

/// Entries for other CPUs and other kernels stay: they may be of another build of the model.
Record laid_over(const Record& entries, const Record& earlier) {
    Record all = entries;
    all.kernels = earlier.kernels;
    for (KernelRecord& entry : all.kernels)
        if (entry.cpu.empty()) entry.cpu = earlier.cpus.front();
    for (const std::string& cpu : earlier.cpus)
        if (std::ranges::count(all.cpus, cpu) == 0) all.cpus.push_back(cpu);
    return with_entries(std::move(all), entries.kernels);
}

std::string advice_for(const Plan& plan, const BuildOptions& build, const Path& output, Shard shard) {
    if (shard.count > 1) return "join the shards' files with `mlnc tune --merge FILE... -o FILE`";
    if (plan.manifest.empty()) return "build with --tuned " + output.string();
    const auto& named = plan.tuning.tuned;
    if (!build.tuned && named && fs::weakly_canonical(named->value) == fs::weakly_canonical(output)) return {};
    return fmt::format("add this to {}:\n[passes]\ntuned = {}", fs::proximate(plan.manifest).string(),
                       quote(fs::proximate(output, plan.folder()).string()));
}

}  // namespace

TunedFile tune(BuildOptions build, const TuneOptions& options) {
    const Watch watch;
    const bool resumes = std::exchange(build.takes_tuned, false);
    const std::optional<Path> given = std::exchange(build.output, std::nullopt);
    Subject subject = load_subject(build);
    const Path output = given.value_or(default_output(subject.plan, options.shard));
    // What is no record is not ours to replace.
    if (fs::exists(output)) read_tuned(output);

    if (resumes) subject.pipeline.tuned = step_sources(starting_point(subject.plan.tuning, output), build.warn);
    const StepSources sources = subject.pipeline.tuned ? *subject.pipeline.tuned : StepSources{};
    const Record earlier = sources.file.value_or(Record{});
    const auto save = [&](const Record& found) {
        write_tuned(output,
                    laid_over(with_earlier_speedups(found, earlier), options.shard.count == 1 ? earlier : Record{}));
    };
    TunedFile tuned{tune_model(subject.model, subject.pipeline, options, watch, save), output,
                    advice_for(subject.plan, build, output, options.shard)};
    if (sources.cache && !tuned.result.winners.kernels.empty())
        tuned.stored = sources.cache->store(as_tuned(tuned.result.winners));
    return tuned;
}

}  // namespace Mln
