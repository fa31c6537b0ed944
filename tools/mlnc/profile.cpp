#include "profile.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace Mln {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// While it lives, it charges the time between two trace events to the call that the first announced. A call on
/// the GPU is charged what the GPU's own clock gives for it.
class Stopwatch {
public:
    struct Total {
        Milliseconds time{};
        double passes = 0;
    };

    Stopwatch(Executor& executor, std::span<const Metadata::Call> calls)
        : executor_(executor), calls_(calls), totals_(calls.size()), current_(calls.size()) {
        executor_.set_trace([](void* self, size_t call) { static_cast<Stopwatch*>(self)->lap(call); }, this);
    }
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;
    ~Stopwatch() { executor_.set_trace(nullptr, nullptr); }

    /// Gives each call's total so far, and starts them again from nothing.
    std::vector<Total> take_totals() { return std::exchange(totals_, std::vector<Total>(calls_.size())); }

private:
    void lap(size_t next) {
        const Milliseconds on_device(executor_.device() ? executor_.device()->lap() : 0);
        const Clock::time_point now = Clock::now();
        if (current_ < totals_.size()) {
            totals_[current_].time += calls_[current_].device == Device::Cuda ? on_device : Milliseconds(now - start_);
            ++totals_[current_].passes;
        }
        current_ = next;
        start_ = now;
    }

    Executor& executor_;
    std::span<const Metadata::Call> calls_;
    std::vector<Total> totals_;
    size_t current_;
    Clock::time_point start_;
};

}  // namespace

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<CallProfile> profile_calls(Executor& executor, const StartingState& state,
                                       const Metadata::Entrypoint& entry, const std::function<void()>& run_model,
                                       int runs) {
    Stopwatch stopwatch(executor, entry.calls);
    std::vector<std::vector<double>> milliseconds(entry.calls.size());
    std::vector<Stopwatch::Total> totals;
    for (int run = 0; run < runs; ++run) {
        state.put_into(executor);
        run_model();
        executor.wait();
        totals = stopwatch.take_totals();
        for (size_t call = 0; call < totals.size(); ++call) milliseconds[call].push_back(totals[call].time.count());
    }

    std::vector<CallProfile> profile(totals.size());
    double all = 0;
    for (size_t call = 0; call < profile.size(); ++call) {
        const auto operations = static_cast<double>(entry.calls[call].float_operations.evaluate(executor.dimensions()));
        profile[call] = {.call = &entry.calls[call],
                         .milliseconds = median_of(milliseconds[call]),
                         .float_operations = operations * totals[call].passes};
        all += profile[call].milliseconds;
    }
    for (CallProfile& row : profile) row.share = all > 0 ? row.milliseconds / all : 0;
    return profile;
}

}  // namespace Mln
