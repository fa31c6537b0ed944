#include "trace.hpp"

#include <algorithm>
#include <chrono>

#include "call_clock.hpp"
#include "json.hpp"
#include "whole_file.hpp"

namespace Mln {
namespace {

using Clock = CallClock::Clock;
using Microseconds = std::chrono::duration<double, std::micro>;

struct Run {
    std::vector<CallClock::Lap> laps;
    Clock::time_point start;
    Microseconds duration{};
};

Run trace_run(Executor& executor, std::span<const Metadata::Call> calls, const std::function<void()>& run_model) {
    Run run;
    run.laps.reserve(calls.size());
    CallClock clock(executor, calls, [&](const CallClock::Lap& lap) { run.laps.push_back(lap); });
    run.start = Clock::now();
    run_model();
    executor.wait();
    run.duration = Clock::now() - run.start;
    return run;
}

/// The host and the GPU have a track each.
int track_of(Device device) {
    return device == Device::Cuda ? 2 : 1;
}

Json span_json(const std::string& name, const char* category, Device device, Microseconds start,
               Microseconds duration) {
    return {{"name", name}, {"cat", category},        {"ph", "X"}, {"ts", start.count()}, {"dur", duration.count()},
            {"pid", 1},     {"tid", track_of(device)}};
}

Json track_json(Device device, const char* name) {
    return {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", track_of(device)}, {"args", {{"name", name}}}};
}

}  // namespace

void write_trace(const Path& file, Executor& executor, const StartingState& state, const Metadata::Entrypoint& entry,
                 const std::function<void()>& run_model, int runs) {
    constexpr int most_runs = 9;
    std::vector<Run> traced(std::min(runs, most_runs));
    for (Run& run : traced) {
        state.put_into(executor);
        executor.wait();
        run = trace_run(executor, entry.calls, run_model);
    }
    std::ranges::sort(traced, {}, &Run::duration);
    const Run& median = traced[traced.size() / 2];

    Json events = Json::array({track_json(Device::Local, "CPU")});
    if (executor.device()) events.push_back(track_json(Device::Cuda, "GPU"));
    events.push_back(span_json(entry.name, "entrypoint", Device::Local, {}, median.duration));
    for (const CallClock::Lap& lap : median.laps) {
        const Metadata::Call& call = entry.calls[lap.call];
        const Microseconds duration = std::min(lap.on_host, lap.on_device.value_or(lap.on_host));
        events.push_back(span_json(call.kernel, "kernel", call.device, lap.start - median.start, duration));
        events.back()["args"] = {{"call", lap.call},
                                 {"origins", call.origins},
                                 {"float_operations", call.float_operations.evaluate(executor.dimensions())}};
    }
    const Json trace{{"displayTimeUnit", "ms"}, {"traceEvents", std::move(events)}};
    write_whole(file, one_line_text(trace) + "\n");
}

}  // namespace Mln
