#include "driver/calibration/measure.hpp"

#include <algorithm>

#include "driver/inputs.hpp"
#include "driver/probes.hpp"
#include "frontend/import/known.hpp"
#include "frontend/model.hpp"
#include "ops/operators.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;
using SharedProviders = std::shared_ptr<const OperatorProviders>;

/// What one call may expose. A model with more is built once for each part of its tensors.
constexpr int64_t most_exposed_bytes = int64_t{256} << 20;
/// A nudge takes a byte of the record.
constexpr int64_t most_nudges = int64_t{1} << 18;
/// The time for a covariance grows with the square of its terms.
constexpr size_t most_terms = 1024;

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

Loaded build_in_f32(Graph graph, const Checkpoint& checkpoint, const SharedProviders& providers, size_t jobs) {
    // Ranges, and so codes, must not depend on how Winograd's tiles round.
    edit_policies(graph, [](NodePolicy& policy) {
        policy.dtype.reset();
        policy.winograd = false;
    });
    return build_here(std::move(graph), checkpoint, providers, graph_passes(), jobs);
}

/// The f32 model, with some of the probes as further outputs.
class ProbedModel {
public:
    ProbedModel(Graph graph, const Checkpoint& checkpoint, const SharedProviders& providers,
                std::span<const Probe> probes, size_t jobs)
        : jobs_(jobs) {
        ProbedGraph probed(std::move(graph));
        for (const Probe& probe : probes) {
            probed.expose(probe.value);
            probes_[probe.entrypoint].push_back(&probe);
        }
        build_ = build_in_f32(probed.graph(), checkpoint, providers, jobs);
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

/// The smallest products come first, as each of their weights counts for more. Few rows would show chance likenesses.
void start_covariances(const Graph& graph, std::span<const Factor> factors, Pools& pools) {
    std::multimap<int64_t, const Factor*> by_weights;
    for (const Factor& factor : factors)
        if (factor.footprint)
            by_weights.emplace(product(graph.type(graph.node(factor.product).operands[1]).shape).evaluate({}), &factor);
    for (int64_t left = most_nudges; const auto& [weights, factor] : by_weights) {
        auto& [statistics, covariance] = pools.at(factor->pool);
        const size_t terms = factor->footprint->terms();
        if (covariance || weights > left || terms > most_terms || statistics.rows() < 4 * terms) continue;
        covariance.emplace(*factor->footprint, statistics);
        left -= weights;
    }
}

}  // namespace

Pools measure(const Graph& graph, const Checkpoint& checkpoint, const SharedProviders& providers,
              std::span<const Factor> factors, const SampleFiles& samples, size_t jobs) {
    const std::vector<Probe> probes = find_probes(graph, factors, samples);
    std::vector<ProbedModel> models;
    for (size_t first = 0, end = 0; first < probes.size(); first = end) {
        int64_t bytes = probes[end++].bytes;
        while (end < probes.size() && (bytes += probes[end].bytes) <= most_exposed_bytes) ++end;
        models.emplace_back(graph, checkpoint, providers, std::span(probes).subspan(first, end - first), jobs);
    }

    Pools pools;
    for (const Factor& factor : factors) {
        const DType codes = *graph.node(factor.product).annotations.policy.dtype;
        pools.try_emplace(factor.pool, Pool{Statistics(factor.channels, codes)});
    }
    for (ProbedModel& model : models) {
        model.run(samples, [&](const Factor& factor, const Tensor& values) {
            if (!pools.at(factor.pool).statistics.add_extremes(values))
                fail("the input of {} is NaN or infinite", quote(graph.node(factor.product).path));
        });
    }
    for (const Factor& factor : factors)
        if (pools.at(factor.pool).statistics.rows() == 0) reject_unmeasured(graph, factor);
    for (auto& [name, pool] : pools) pool.statistics.propose();
    start_covariances(graph, factors, pools);
    for (ProbedModel& model : models) {
        model.run(samples, [&](const Factor& factor, const Tensor& values) {
            auto& [statistics, covariance] = pools.at(factor.pool);
            statistics.add_errors(values);
            if (covariance) covariance->add(values);
        });
    }
    return pools;
}

std::vector<Tensor> compute_constants(const Graph& graph, const Checkpoint& checkpoint,
                                      std::span<const Value> constants, size_t jobs) {
    if (constants.empty()) return {};
    Graph alone(builtin_operators());
    const RegionId region = alone.add_region();
    alone.add_entrypoint({"constants", region});
    for (const Value constant : constants)
        for (const NodeId id : Import::ancestry(graph, constant.node, [&](NodeId each) { return alone.find(each); }))
            alone.append(region, graph.node(id));
    for (size_t i = 0; i < constants.size(); ++i)
        alone.append(region, {.opcode = Opcode::Output, .operands = {constants[i]}, .name = fmt::format("c{}", i)});
    return Executor(build_in_f32(std::move(alone), checkpoint, nullptr, jobs), jobs).run({}, "constants");
}

}  // namespace Mln
