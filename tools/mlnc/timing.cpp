#include "timing.hpp"

#include <algorithm>

#include "driver/inputs.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;

/// Integers are ones, so that masks hide nothing. A table of one row refuses that index, and then they are zeros.
std::vector<Tensor> acceptable_inputs(Executor& executor, const Metadata::Entrypoint& entry,
                                      const DimensionValues& dimensions) {
    Random random;  // NOLINT(bugprone-random-generator-seed): every run is to get the same inputs.
    const auto with_integers = [&](int64_t value) {
        return seeded_inputs(entry, dimensions, std::vector(entry.inputs.size(), IntegerRange{value, value}), random);
    };
    try {
        std::vector<Tensor> inputs = with_integers(1);
        executor.run(views_of(inputs), entry.name);
        return inputs;
    } catch (const Error&) {
        return with_integers(0);
    }
}

}  // namespace

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

const Metadata::Entrypoint& entrypoint_to_time(const LoadedModel& model, const CallOptions& options) {
    if (model.entrypoints().empty())
        throw Error(Diagnostic{fmt::format("bench times graphs, and {} has no graph", options.artifact.string()),
                               {},
                               {"to time the whole application, put `time` before its `run` command"}});
    return find_entrypoint(model, options.entrypoint);
}

std::vector<Tensor> inputs_to_time(Executor& executor, const LoadedModel& model, const Metadata::Entrypoint& entry,
                                   const BenchOptions& options) {
    if (!options.call.inputs.empty()) return read_inputs(entry, options.call.inputs);
    return acceptable_inputs(executor, entry, choose_dimensions(model.metadata().dimensions, options.dimensions));
}

std::vector<double> time_runs(Executor& executor, const StartingState& state, const std::function<void()>& call,
                              int runs) {
    std::vector<double> milliseconds(runs);
    for (double& time : milliseconds) {
        state.put_into(executor);
        executor.wait();
        const Clock::time_point start = Clock::now();
        call();
        executor.wait();
        time = milliseconds_since(start);
    }
    std::ranges::sort(milliseconds);
    return milliseconds;
}

}  // namespace Mln
