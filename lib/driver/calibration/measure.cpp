#include "driver/calibration/measure.hpp"

#include <algorithm>

#include "driver/inputs.hpp"
#include "driver/probes.hpp"
#include "frontend/model.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

/// What one call may expose. A model with more is built once for each part of its tensors.
constexpr int64_t most_exposed_bytes = int64_t{256} << 20;

/// A tensor, and the factors that are it.
struct Probe {
    Value value;
    std::string entrypoint;
    std::vector<const Factor*> factors;
    int64_t bytes = 0;  ///< In the largest sample.
};

const std::string& entrypoint_of(const Graph& graph, NodeId id) {
    return std::ranges::find(graph.entrypoints(), graph.region_of(id), &Entrypoint::region)->name;
}

/// It reads every sample, so that a bad one is told before anything is compiled.
std::vector<Probe> find_probes(const Graph& graph, std::span<const Factor> factors, const SampleFiles& samples) {
    std::vector<Probe> probes;
    for (const Factor& factor : factors) {
        const Value value = graph.node(factor.product).operands[factor.operand];
        auto probe = std::ranges::find(probes, value, &Probe::value);
        if (probe == probes.end()) probe = probes.insert(probe, Probe{value, entrypoint_of(graph, factor.product)});
        probe->factors.push_back(&factor);
    }
    std::erase_if(probes, [&](const Probe& probe) { return !samples.has_calls(probe.entrypoint); });
    samples.for_each([&](const CalibrationCall& call) {
        const std::map<std::string, Index> known(call.dimensions.begin(), call.dimensions.end());
        for (Probe& probe : probes) {
            if (probe.entrypoint != call.entrypoint) continue;
            const Index bytes = bytes_of(DType::Float32, graph.type(probe.value).shape).substitute(known);
            probe.bytes = std::max(probe.bytes, graph.ranges().upper_bound(bytes).value_or(most_exposed_bytes));
        }
    });
    return probes;
}

/// The f32 model, with some of the probes as further outputs.
class ProbedModel {
public:
    ProbedModel(Graph graph, const Checkpoint& checkpoint, std::span<const Probe> probes, size_t jobs) : jobs_(jobs) {
        edit_policies(graph, [](NodePolicy& policy) { policy.dtype.reset(); });
        ProbedGraph probed(std::move(graph));
        for (const Probe& probe : probes) {
            probed.expose(probe.value);
            probes_[probe.entrypoint].push_back(&probe);
        }
        build_ = build_here(probed.graph(), checkpoint, graph_passes(), jobs);
    }

    void run(const SampleFiles& samples, const std::function<void(const Factor&, const Tensor&)>& visit) {
        Executor executor(build_, jobs_);
        samples.for_each([&](const CalibrationCall& call) {
            const std::vector<Tensor> outputs = outputs_of(executor, call);
            const std::vector<const Probe*>& probes = probes_[call.entrypoint];
            for (size_t i = 0; i < probes.size(); ++i)
                for (const Factor* factor : probes[i]->factors)
                    visit(*factor, outputs[outputs.size() - probes.size() + i]);
        });
    }

private:
    std::vector<Tensor> outputs_of(Executor& executor, const CalibrationCall& call) const try {
        if (call.resets_state) executor.reset();
        return executor.run(views_of(call.inputs), call.entrypoint);
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        if (find_entrypoint(*build_, call.entrypoint).state_bytes > 0)
            cause.notes.emplace_back(
                "state goes on from sample to sample, unless [calibration] has reset_state = true");
        throw Error(std::move(cause));
    }

    size_t jobs_;
    std::map<std::string, std::vector<const Probe*>> probes_;  ///< By entrypoint.
    Loaded build_;
};

[[noreturn]] void reject_unmeasured(const Graph& graph, const Factor& factor) {
    const std::string& entrypoint = entrypoint_of(graph, factor.product);
    throw Error(Diagnostic{fmt::format("no calibration sample reaches {} in the entrypoint {}",
                                       quote(graph.node(factor.product).path), entrypoint),
                           {},
                           {fmt::format("add samples under [calibration.entrypoints.{}]", entrypoint),
                            "or give that path a policy with dtype = \"f32\""}});
}

}  // namespace

Pools measure(const Graph& graph, const Checkpoint& checkpoint, std::span<const Factor> factors,
              const SampleFiles& samples, size_t jobs) {
    const std::vector<Probe> probes = find_probes(graph, factors, samples);
    std::vector<ProbedModel> models;
    for (size_t first = 0, end = 0; first < probes.size(); first = end) {
        int64_t bytes = probes[end++].bytes;
        while (end < probes.size() && (bytes += probes[end].bytes) <= most_exposed_bytes) ++end;
        models.emplace_back(graph, checkpoint, std::span(probes).subspan(first, end - first), jobs);
    }

    Pools pools;
    for (const Factor& factor : factors) pools.try_emplace(factor.pool, factor.channels);
    for (ProbedModel& model : models) {
        model.run(samples, [&](const Factor& factor, const Tensor& values) {
            if (!pools.at(factor.pool).add_extremes(values))
                fail("the input of {} is NaN or infinite", quote(graph.node(factor.product).path));
        });
    }
    for (const Factor& factor : factors)
        if (pools.at(factor.pool).is_empty()) reject_unmeasured(graph, factor);
    for (ProbedModel& model : models)
        model.run(samples,
                  [&](const Factor& factor, const Tensor& values) { pools.at(factor.pool).add_to_histogram(values); });
    return pools;
}

}  // namespace Mln
