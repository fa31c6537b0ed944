#include "bench_against.hpp"

#include <algorithm>

#include "command_line.hpp"
#include "driver/inputs.hpp"
#include "json.hpp"
#include "profile.hpp"
#include "resident_call.hpp"
#include "slowdown.hpp"
#include "support/diagnostic.hpp"
#include "terminal.hpp"
#include "timing.hpp"

namespace Mln {
namespace {

using Verdict = Slowdown::Verdict;

/// Short calls are repeated for so long, as the other artifact's threads take a while to go to sleep.
constexpr double least_turn_milliseconds = 3;

/// One of the two artifacts.
class Contestant {
public:
    explicit Contestant(const CallOptions& options)
        : model(std::make_shared<const LoadedModel>(options.artifact, options.cpu)),
          entry(entrypoint_to_time(*model, options)),
          executor(model, options.threads),
          artifact_(options.artifact),
          state_(options.load_state) {}

    /// They must outlive it.
    void take_inputs(std::span<const Runtime::TensorView> inputs) {
        try {
            call_.emplace(executor, entry, inputs);
        } catch (const Error& error) {
            Diagnostic fault = error.diagnostics().front();
            fault.message = fmt::format("{}: {}", artifact_.string(), fault.message);
            fault.notes.emplace_back("both artifacts get the same inputs; choose them with --dim or -i");
            throw Error(std::move(fault));
        }
    }

    /// The milliseconds of a call. The first is not timed, as it finds the caches full of the other's data.
    double take_turn() {
        const auto time_call = [&] { return time_runs(executor, state_, [&] { call_->enqueue(); }, 1).front(); };
        time_call();
        std::vector<double> times;
        for (const auto start = Clock::now(); times.empty() || milliseconds_since(start) < least_turn_milliseconds;)
            times.push_back(time_call());
        return median_of(std::move(times));
    }

    std::shared_ptr<const LoadedModel> model;
    const Metadata::Entrypoint& entry;
    Executor executor;

private:
    Path artifact_;
    StartingState state_;
    std::optional<ResidentCall> call_;
};

struct Comparison {
    Slowdown slowdown;
    TimedPair medians;
    size_t threads;
    DimensionValues dimensions;
};

/// Each goes first in every other pair, so that a drift of the machine's speed favours neither.
std::vector<TimedPair> time_pairs(Contestant& candidate, Contestant& baseline, int count) {
    std::vector<TimedPair> pairs(count);
    for (bool baseline_leads = false; TimedPair& pair : pairs) {
        if (baseline_leads) pair.baseline = baseline.take_turn();
        pair.candidate = candidate.take_turn();
        if (!baseline_leads) pair.baseline = baseline.take_turn();
        baseline_leads = !baseline_leads;
    }
    return pairs;
}

double median_by(std::span<const TimedPair> pairs, double TimedPair::* side) {
    std::vector<double> times;
    times.reserve(pairs.size());
    for (const TimedPair& pair : pairs) times.push_back(pair.*side);
    return median_of(std::move(times));
}

Comparison compare(const BenchOptions& options, const Path& baseline_file) {
    CallOptions of_baseline = options.call;
    of_baseline.artifact = baseline_file;
    Contestant candidate(options.call), baseline(of_baseline);
    if (candidate.entry.name != baseline.entry.name && baseline.model->entrypoints().size() > 1 &&
        options.call.entrypoint.empty())
        throw Error(Diagnostic{fmt::format("the artifacts start at different graphs, {} and {}", candidate.entry.name,
                                           baseline.entry.name),
                               {},
                               {"add --entrypoint"}});
    const std::vector<Runtime::Tensor> tensors =
        inputs_to_time(candidate.executor, *candidate.model, candidate.entry, options);
    const std::vector<Runtime::TensorView> inputs = views_of(tensors);
    candidate.take_inputs(inputs);
    baseline.take_inputs(inputs);

    time_pairs(candidate, baseline, options.warmup);
    const std::vector<TimedPair> pairs = time_pairs(candidate, baseline, options.runs);
    return {slowdown_of(pairs),
            {median_by(pairs, &TimedPair::candidate), median_by(pairs, &TimedPair::baseline)},
            candidate.executor.threads(),
            candidate.executor.dimensions()};
}

const char* name_of(Verdict verdict) {
    return verdict == Verdict::Within ? "within" : verdict == Verdict::Over ? "over" : "undecided";
}

std::string as_json(const Comparison& comparison, const BenchOptions& options, const AgainstOptions& against) {
    const Slowdown& slowdown = comparison.slowdown;
    Json json{{"format_version", 1},
              {"median_ms", comparison.medians.candidate},
              {"baseline_median_ms", comparison.medians.baseline},
              {"slowdown", slowdown.median},
              {"interval", {slowdown.least, slowdown.most}},
              {"confidence", slowdown_confidence},
              {"runs", options.runs},
              {"threads", comparison.threads},
              {"dimensions", comparison.dimensions}};
    if (against.most_slowdown) {
        json["max_slowdown"] = *against.most_slowdown;
        json["verdict"] = name_of(slowdown.against(*against.most_slowdown));
    }
    return indented_text(json);
}

std::string as_text(const Comparison& comparison, const BenchOptions& options, const AgainstOptions& against) {
    const auto row = [](const Path& file, double milliseconds) {
        return Row{file.string(), fmt::format("median {:.4f} ms", milliseconds)};
    };
    const Slowdown& slowdown = comparison.slowdown;
    std::string text = as_columns({row(options.call.artifact, comparison.medians.candidate),
                                   row(*against.baseline, comparison.medians.baseline)});
    text += fmt::format("slowdown {:+.1f}%, from {:+.1f}% to {:+.1f}% with {:g}% confidence (runs={} threads={}",
                        100 * slowdown.median, 100 * slowdown.least, 100 * slowdown.most, 100 * slowdown_confidence,
                        options.runs, comparison.threads);
    for (const auto& [name, value] : comparison.dimensions) text += fmt::format(" {}={}", name, value);
    return text + ")";
}

}  // namespace

void bench_against(const BenchOptions& options, const AgainstOptions& against) {
    const Comparison comparison = compare(options, *against.baseline);
    print(options.call.json ? as_json(comparison, options, against) : as_text(comparison, options, against));
    if (!against.most_slowdown) return;
    const double percent = 100 * *against.most_slowdown;
    const Verdict verdict = comparison.slowdown.against(*against.most_slowdown);
    if (verdict == Verdict::Over)
        fail("{} is more than {:g}% slower than {}", options.call.artifact.string(), percent,
             against.baseline->string());
    if (verdict == Verdict::Undecided)
        tell_warning({fmt::format("the timings are too noisy to tell whether the slowdown is within {:g}%", percent),
                      {},
                      {"raise --runs, or use a quieter machine"}});
}

}  // namespace Mln
