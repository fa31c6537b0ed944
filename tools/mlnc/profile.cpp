#include "profile.hpp"

#include <algorithm>

#include "call_clock.hpp"

namespace Mln {

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<CallProfile> profile_calls(Executor& executor, const StartingState& state,
                                       const Metadata::Entrypoint& entry, const std::function<void()>& run_model,
                                       int runs) {
    struct Total {
        CallClock::Milliseconds time{};
        double passes = 0;
    };
    std::vector<Total> totals;
    CallClock clock(executor, entry.calls, [&](const CallClock::Lap& lap) {
        totals[lap.call].time += lap.on_device.value_or(lap.on_host);
        ++totals[lap.call].passes;
    });
    std::vector<std::vector<double>> milliseconds(entry.calls.size());
    for (int run = 0; run < runs; ++run) {
        totals.assign(entry.calls.size(), {});
        state.put_into(executor);
        run_model();
        executor.wait();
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
