#include "driver/verify/diagnosis.hpp"

#include <algorithm>

#include "driver/verify/outcome.hpp"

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

/// Whether the value is in memory, so that making it an output changes no kernel.
bool can_be_seen(const Graph& graph, Value value) {
    const TensorType& type = graph.type(value);
    return graph.producer(value).annotations.placement != Placement::Fused && type.status != ShapeStatus::Undefined &&
           !type.sparsityparam;
}

/// Values of two graphs that should be equal, in the order in which the first computes them.
struct Counterparts {
    std::vector<Value> before, after;
};

/// A node that a step leaves in place keeps its id and its meaning, and so do its operands, though they may be new.
/// Names would not do: a rewritten node keeps its name for a value that is transposed or scaled.
Counterparts counterparts(const Graph& before, const Graph& after, RegionId region) {
    std::map<Value, Value> successors;
    for (const NodeId id : before.nodes(region)) {
        const Node &old = before.node(id), *kept = after.find(id);
        if (!kept) continue;
        for (size_t i = 0; i < std::min(old.operands.size(), kept->operands.size()); ++i)
            if (!after.find(old.operands[i].node)) successors[old.operands[i]] = kept->operands[i];
        if (old.opcode == Opcode::Input || (old.is_constant() && kept->is_constant())) continue;
        for (Value value{id}; value.result < std::min(old.results.size(), kept->results.size()); ++value.result)
            successors[value] = value;
    }
    Counterparts pairs;
    for (const NodeId id : before.nodes(region)) {
        const Node& node = before.node(id);
        // A step may have led an output to another value, and left the old one in place.
        if (node.opcode == Opcode::Output) {
            pairs.before.push_back(node.operands[0]);
            pairs.after.push_back(after.node(id).operands[0]);
        }
        for (auto each = successors.lower_bound({id}); each != successors.end() && each->first.node == id; ++each) {
            if (!can_be_seen(before, each->first) || !can_be_seen(after, each->second)) continue;
            pairs.before.push_back(each->first);
            pairs.after.push_back(each->second);
        }
    }
    return pairs;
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
        const Loaded build = trials.load(trials.replay(prefix_of(record, middle)));
        (judge(trials, build, samples, criteria).passed ? good : bad) = middle;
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
