#include "driver/verify/diagnosis.hpp"

#include <algorithm>

#include "driver/verify/counterparts.hpp"
#include "driver/verify/outcome.hpp"
#include "driver/verify/referee.hpp"

namespace Mln {
namespace {

/// The step at a position among all those of the record.
Diagnosis step_at(const Record& record, size_t position) {
    if (position < record.graph_steps.size()) return {record.graph_steps[position], std::nullopt, position + 1};
    position -= record.graph_steps.size();
    for (const KernelRecord& kernel : record.kernels) {
        if (position < kernel.steps.size()) return {kernel.steps[position], kernel.name, position + 1};
        position -= kernel.steps.size();
    }
    bug("the record has too few steps");
}

/// Runs two builds that are one step apart side by side, with the values that they share as outputs.
class Probe {
public:
    Probe(const Trials& trials, const Compilation& before, const Compilation& after, std::span<const Sample> samples)
        : samples_(samples), graph_(before.graph) {
        Counterparts all;
        for (const Entrypoint& entrypoint : graph_.entrypoints()) {
            const Counterparts pairs = counterparts(graph_, after.graph, entrypoint.region);
            values_[entrypoint.name] = pairs.before;
            std::ranges::copy(pairs.before, std::back_inserter(all.before));
            std::ranges::copy(pairs.after, std::back_inserter(all.after));
        }
        before_ = run_apart(trials, trials.load(trials.exposing(before, all.before)), samples);
        after_ = run_apart(trials, trials.load(trials.exposing(after, all.after)), samples);
    }

    std::optional<Diagnosis::Tensor> first_beyond(const Tolerance& tolerance) const {
        // A call that fails leaves no tensors to look at.
        for (size_t number = 0; number < std::min(before_.outputs.size(), after_.outputs.size()); ++number) {
            const Sample& sample = samples_[number];
            const std::vector<Runtime::Tensor>&expected = before_.outputs[number], &got = after_.outputs[number];
            size_t position = expected.size() - values_.at(sample.entrypoint).size();
            for (const Value value : values_.at(sample.entrypoint)) {
                const Difference difference = compare(got[position], expected[position], tolerance);
                ++position;
                if (difference.example.empty()) continue;
                const Node& node = graph_.producer(value);
                return Diagnosis::Tensor{value.result == 0 ? node.name : "",
                                         std::string(name_of(node.opcode)),
                                         node.path,
                                         node.origins,
                                         sample.name,
                                         difference};
            }
        }
        return std::nullopt;
    }

private:
    std::span<const Sample> samples_;
    const Graph& graph_;
    std::map<std::string, std::vector<Value>> values_;  ///< By entrypoint.
    Outcome before_, after_;
};

/// The first that is off by more than rounding, or else the first that is off at all.
std::optional<Diagnosis::Tensor> first_changed_tensor(const Trials& trials, const Record& record, size_t step,
                                                      std::span<const Sample> samples, DType computed_in) {
    const Compilation before = trials.replay(prefix_of(record, step));
    const Probe probe(trials, before, trials.replay(prefix_of(record, step + 1)), samples);
    std::optional<Diagnosis::Tensor> tensor = probe.first_beyond({.computed_in = computed_in});
    return tensor ? tensor : probe.first_beyond({0, 0});
}

}  // namespace

Diagnosis diagnose(const Trials& trials, const Record& record, std::span<const Sample> samples,
                   const Criteria& criteria) {
    size_t good = 0, bad = count_steps(record), builds = 0;
    while (bad - good > 1) {
        // The first cut is between the graph's steps and the kernels'.
        const size_t border = record.graph_steps.size();
        const size_t middle = good < border && border < bad ? border : good + (bad - good) / 2;
        const Compilation build = trials.replay(prefix_of(record, middle));
        (referee(trials, build, trials.load(build), samples, criteria).passed ? good : bad) = middle;
        ++builds;
    }
    Diagnosis diagnosis = step_at(record, good);
    diagnosis.builds = builds;
    try {
        diagnosis.tensor = first_changed_tensor(trials, record, good, samples, criteria.tolerance.computed_in);
    } catch (const Error&) {
        diagnosis.tensor.reset();  // Not every value can be an output, and the step is worth naming without one.
    }
    return diagnosis;
}

}  // namespace Mln
