#include "driver/tuning/tuned_kernels.hpp"

#include <algorithm>
#include <set>

#include "loop/custom_call.hpp"
#include "loop/transformations/versions.hpp"
#include "loop/verify.hpp"
#include "transform/tuned.hpp"

namespace Mln {
namespace {

std::vector<Step> without_versions(std::vector<Step> steps) {
    while (!steps.empty() && (steps.back().type == FixDimensions::name || steps.back().type == RemainderCases::name))
        steps.pop_back();
    return steps;
}

/// The hash does not tell whether other kernels read the same weight. Laid out otherwise, it would be stored twice.
Refusal check_layouts(const Kernel& kernel, std::span<const Step> steps, std::span<const InterleaveConstant> layouts) {
    Recorder<Kernel> recorder(kernel);
    for (const InterleaveConstant& layout : layouts) recorder.try_apply(layout);
    for (const Step& needed : recorder.steps())
        if (std::ranges::count(steps, needed) == 0)
            return refuse("they lack {}, which lays out a weight that other kernels read too", text_of(needed));
    return accepted;
}

/// The entries for these CPUs whose hash is none of those given.
std::vector<TuningSummary::Kernel> stale_entries(const Record& file, const std::vector<std::string>& cpus,
                                                 const std::set<std::string>& hashes) {
    std::vector<TuningSummary::Kernel> stale;
    for (const KernelRecord& kernel : file.kernels)
        if (!hashes.contains(kernel.hash) && (kernel.cpu.empty() || std::ranges::count(cpus, kernel.cpu) > 0))
            stale.push_back({kernel.name, kernel.hash, kernel.cpu});
    return stale;
}

}  // namespace

Refusal recheck(const Kernel& kernel, std::span<const Step> steps, const Registry<Kernel>& registry) {
    Recorder<Kernel> recorder(kernel);
    try {
        Replayer(registry).replay(recorder, steps, "kernel " + kernel.name);
        verify(recorder.ir());
    } catch (const Error& error) {
        return error.diagnostics().front().message;
    } catch (const std::logic_error& fault) {
        // Otherwise one entry of a shared cache that meets a fault in a step could stop everyone's builds.
        return refuse("mlnc failed in taking them: {}", fault.what());
    }
    return accepted;
}

TunedKernels::TunedKernels(const StepSources& sources, const Record& build, std::span<const Kernel> lowered,
                           const Registry<Kernel>& registry)
    : sources_(sources), lowered_(lowered), registry_(registry), cpus_(build.cpus) {
    for (const KernelRecord& kernel : build.kernels) {
        const bool has_body = !is_custom(lowered[entries_.size() % lowered.size()]);
        entries_.push_back({{kernel.name, kernel.hash, kernel.cpu}, has_body ? Source::Nowhere : Source::NotScheduled});
    }
    if (sources.file) take(*sources.file, Source::File);
    if (!sources.cache) return;
    Record wanted{.triple = build.triple, .cpus = build.cpus, .cuda = build.cuda};
    for (size_t i = 0; i < entries_.size(); ++i)
        if (entries_[i].source == Source::Nowhere) wanted.kernels.push_back(build.kernels[i]);
    take(sources.cache->fetch(wanted), Source::Cache);
}

void TunedKernels::take(const Record& tuned, Source source) {
    for (Entry& entry : entries_) {
        const std::string& cpu = entry.kernel.cpu.empty() ? cpus_.front() : entry.kernel.cpu;
        const KernelRecord* found = find_tuned(tuned, entry.kernel.hash, cpu);
        if (!found || entry.source != Source::Nowhere) continue;
        entry.source = source;
        entry.steps = without_versions(found->steps);
    }
}

std::optional<std::vector<Step>> TunedKernels::checked_steps(size_t variant, size_t kernel,
                                                             std::span<const InterleaveConstant> layouts) {
    Entry& found = entries_.at(variant * lowered_.size() + kernel);
    if (found.source != Source::File && found.source != Source::Cache) return std::nullopt;
    found.rejection = recheck(lowered_[kernel], found.steps, registry_);
    if (!found.rejection) found.rejection = check_layouts(lowered_[kernel], found.steps, layouts);
    return found.rejection ? std::nullopt : std::optional(found.steps);
}

TuningSummary TunedKernels::finish() const {
    TuningSummary summary;
    std::set<std::string> hashes;
    for (const auto& [kernel, source, steps, rejection] : entries_) {
        hashes.insert(kernel.hash);
        if (rejection) {
            summary.rejected.push_back(kernel);
            sources_.warn({fmt::format("the steps in {} for kernel {} are rejected: {}",
                                       source == Source::File ? sources_.path.string() : "the cache", label_of(kernel),
                                       *rejection),
                           {},
                           {"it takes the strategy's steps until `mlnc tune` has run again"}});
        } else if (source == Source::Nowhere) {
            summary.untuned.push_back(kernel);
        } else if (source != Source::NotScheduled) {
            (source == Source::File ? summary.from_file : summary.from_cache).push_back(kernel);
        }
    }
    if (sources_.file) summary.stale = stale_entries(*sources_.file, cpus_, hashes);
    return summary;
}

}  // namespace Mln
