#include "profile.hpp"

#include <chrono>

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

    const std::vector<Total>& totals() const { return totals_; }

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

std::vector<CallProfile> profile_calls(Executor& executor, const StartingState& state,
                                       const Metadata::Entrypoint& entry, std::span<const Runtime::TensorView> inputs,
                                       int runs) {
    Stopwatch stopwatch(executor, entry.calls);
    for (int run = 0; run < runs; ++run) {
        state.put_into(executor);
        executor.run(inputs, entry.name);
    }
    double all = 0;
    for (const Stopwatch::Total& total : stopwatch.totals()) all += total.time.count();

    std::vector<CallProfile> profile;
    for (const Stopwatch::Total& total : stopwatch.totals()) {
        const Metadata::Call& call = entry.calls[profile.size()];
        const auto operations = static_cast<double>(call.float_operations.evaluate(executor.dimensions()));
        profile.push_back({.call = &call,
                           .milliseconds = total.time.count() / runs,
                           .share = all > 0 ? total.time.count() / all : 0,
                           .float_operations = operations * total.passes / runs});
    }
    return profile;
}

}  // namespace Mln
