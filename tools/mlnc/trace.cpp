#include "trace.hpp"

#include <algorithm>
#include <chrono>

#include "json.hpp"

namespace Mln {
namespace {

using Clock = std::chrono::steady_clock;

/// Times are in microseconds, from the start of the run.
struct Event {
    size_t call;
    double start, duration = 0;
};

struct Run {
    std::vector<Event> events;
    double duration = 0;
};

/// While it lives, each trace callback ends one event and may begin the next.
class Tracer {
public:
    Tracer(Executor& executor, std::span<const Metadata::Call> calls) : executor_(executor), calls_(calls) {
        executor_.set_trace([](void* self, size_t call) { static_cast<Tracer*>(self)->lap(call); }, this);
    }
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    ~Tracer() { executor_.set_trace(nullptr, nullptr); }

    Run trace(const std::function<void()>& run_model) {
        events_.clear();
        events_.reserve(calls_.size());
        start_ = Clock::now();
        run_model();
        executor_.wait();
        const double duration = now();
        return {events_, duration};
    }

private:
    double now() const { return std::chrono::duration<double, std::micro>(Clock::now() - start_).count(); }

    void lap(size_t next) {
        const double on_device = executor_.device() ? 1000 * executor_.device()->lap() : 0, time = now();
        if (is_in_call_) {
            Event& event = events_.back();
            event.duration = time - event.start;
            if (calls_[event.call].device == Device::Cuda) event.duration = std::min(event.duration, on_device);
        }
        is_in_call_ = next < calls_.size();
        if (is_in_call_) events_.push_back({next, time});
    }

    Executor& executor_;
    std::span<const Metadata::Call> calls_;
    std::vector<Event> events_;
    Clock::time_point start_;
    bool is_in_call_ = false;
};

/// The host and the GPU have a track each.
int track_of(Device device) {
    return device == Device::Cuda ? 2 : 1;
}

Json span_json(const std::string& name, const char* category, Device device, double start, double duration) {
    return {{"name", name}, {"cat", category},        {"ph", "X"}, {"ts", start}, {"dur", duration},
            {"pid", 1},     {"tid", track_of(device)}};
}

Json track_json(Device device, const char* name) {
    return {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", track_of(device)}, {"args", {{"name", name}}}};
}

}  // namespace

void write_trace(const Path& file, Executor& executor, const StartingState& state, const Metadata::Entrypoint& entry,
                 const std::function<void()>& run_model, int runs) {
    constexpr int most_runs = 9;
    Tracer tracer(executor, entry.calls);
    std::vector<Run> traced(std::min(runs, most_runs));
    for (Run& run : traced) {
        state.put_into(executor);
        executor.wait();
        run = tracer.trace(run_model);
    }
    std::ranges::sort(traced, {}, &Run::duration);
    const Run& median = traced[traced.size() / 2];

    Json events = Json::array({track_json(Device::Local, "CPU")});
    if (executor.device()) events.push_back(track_json(Device::Cuda, "GPU"));
    events.push_back(span_json(entry.name, "entrypoint", Device::Local, 0, median.duration));
    for (const Event& event : median.events) {
        const Metadata::Call& call = entry.calls[event.call];
        events.push_back(span_json(call.kernel, "kernel", call.device, event.start, event.duration));
        events.back()["args"] = {{"call", event.call},
                                 {"origins", call.origins},
                                 {"float_operations", call.float_operations.evaluate(executor.dimensions())}};
    }
    const Json trace{{"displayTimeUnit", "ms"}, {"traceEvents", std::move(events)}};
    write_file(file, one_line_text(trace) + "\n");
}

}  // namespace Mln
