#include <algorithm>
#include <functional>

#include "calls.hpp"
#include "driver/inputs.hpp"
#include "json.hpp"
#include "profile.hpp"
#include "resident_call.hpp"
#include "state_files.hpp"
#include "support/diagnostic.hpp"
#include "terminal.hpp"
#include "timing.hpp"
#include "trace.hpp"
#include "whole_file.hpp"

namespace Mln {
namespace {

using Runtime::Tensor;
using Runtime::TensorView;

struct DeviceMeasurement {
    std::string name;
    bool simulated;
    double milliseconds;  ///< For one of many calls that follow each other without a wait.
};

struct Measurement {
    std::string name;
    size_t threads;
    std::string cpu;
    double load_milliseconds;  ///< From opening the artifact until a session can be called.
    DimensionValues dimensions;
    std::vector<double> milliseconds;  ///< Of each run, sorted.
    std::optional<std::vector<CallProfile>> profile;
    std::optional<DeviceMeasurement> device;

    double median() const { return median_of(milliseconds); }
};

DeviceMeasurement time_on_device(Executor& executor, const StartingState& state, const std::function<void()>& call,
                                 int runs) {
    const double milliseconds = executor.device()->queue().milliseconds_of([&] {
        for (int run = 0; run < runs; ++run) {
            state.put_into(executor);
            call();
        }
    });
    const Cuda::Context& gpu = *executor.device()->model().context();
    return {gpu.name(), gpu.api().simulated, milliseconds / runs};
}

std::string as_json(const Measurement& measurement) {
    Json json{{"name", measurement.name},
              {"median_ms", measurement.median()},
              {"min_ms", measurement.milliseconds.front()},
              {"max_ms", measurement.milliseconds.back()},
              {"load_ms", measurement.load_milliseconds},
              {"runs", measurement.milliseconds.size()},
              {"threads", measurement.threads},
              {"cpu", measurement.cpu},
              {"dimensions", measurement.dimensions}};
    if (measurement.device) {
        json["device"] = measurement.device->name;
        json["simulated"] = measurement.device->simulated;
        json["device_ms"] = measurement.device->milliseconds;
    }
    if (measurement.profile) {
        Json& rows = json["profile"] = Json::array();
        for (const CallProfile& row : *measurement.profile)
            rows.push_back({{"kernel", row.call->kernel},
                            {"origins", row.call->origins},
                            {"ms", row.milliseconds},
                            {"share", row.share},
                            {"float_operations", row.float_operations},
                            {"gflops", row.gflops()}});
    }
    return indented_text(json);
}

std::string as_table(std::span<const CallProfile> profile) {
    size_t width = std::string_view("kernel").size();
    CallProfile total{};
    for (const CallProfile& row : profile) {
        width = std::max(width, row.call->kernel.size());
        total.milliseconds += row.milliseconds;
        total.share += row.share;
        total.float_operations += row.float_operations;
    }
    const auto figures = [](const CallProfile& row) {
        return fmt::format("{:10.4f} {:5.1f}% {:8.1f}", row.milliseconds, 100 * row.share, row.gflops());
    };
    std::string text = fmt::format(" call         ms  share  GFLOP/s  {:{}}  origins\n", "kernel", width);
    for (size_t number = 0; const CallProfile& row : profile)
        text += fmt::format("{:5} {}  {:{}}  {}\n", number++, figures(row), row.call->kernel, width,
                            printable_line(join(row.call->origins)));
    return text + fmt::format("total {}\n", figures(total));
}

std::string as_text(const Measurement& measurement) {
    std::string text =
        fmt::format("{}: median {:.4f} ms, min {:.4f} ms (runs={} threads={}", measurement.name, measurement.median(),
                    measurement.milliseconds.front(), measurement.milliseconds.size(), measurement.threads);
    for (const auto& [name, value] : measurement.dimensions) text += fmt::format(" {}={}", name, value);
    text += fmt::format(") for {}\n", printable_line(measurement.cpu));
    if (const std::optional<DeviceMeasurement>& device = measurement.device) {
        text +=
            fmt::format("on {}: {:.4f} ms a call, back to back\n", printable_line(device->name), device->milliseconds);
        if (device->simulated) text += "these times are the simulator's, and say nothing about a GPU\n";
    }
    return measurement.profile ? text + "\n" + as_table(*measurement.profile) : text;
}

}  // namespace

std::string bench(const BenchOptions& options) {
    if (!options.trace.empty()) check_destination("--trace", options.trace, options.call.artifact);
    const Clock::time_point start = Clock::now();
    const auto model = std::make_shared<const LoadedModel>(options.call.artifact, options.call.cpu);
    const Metadata::Entrypoint& entry = entrypoint_to_time(*model, options.call);
    Executor executor(model, options.call.threads);
    const double load_milliseconds = milliseconds_since(start);
    const std::vector<Tensor> tensors = inputs_to_time(executor, *model, entry, options);
    const std::vector<TensorView> inputs = views_of(tensors);

    const StartingState state(options.call.load_state);
    // Outputs that are allocated anew for each call would cost page faults, which can take longer than a small model.
    ResidentCall resident(executor, entry, inputs);
    const bool writes = !options.output.empty();
    const auto call = [&] { resident.enqueue(); };

    time_runs(executor, state, call, options.warmup);
    if (writes) resident.spoil_outputs();
    Measurement measurement{model->metadata().name, executor.threads(), model->cpu(), load_milliseconds};
    measurement.milliseconds = time_runs(executor, state, call, options.runs);
    if (executor.device()) measurement.device = time_on_device(executor, state, call, options.runs);
    if (writes) write_outputs(options.output, resident.outputs());
    measurement.dimensions = executor.dimensions();
    if (options.profile) measurement.profile = profile_calls(executor, state, entry, call, options.runs);
    if (!options.trace.empty()) write_trace(options.trace, executor, state, entry, call, options.runs);
    return options.call.json ? as_json(measurement) : as_text(measurement);
}

}  // namespace Mln
