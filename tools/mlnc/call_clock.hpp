// Times the kernel calls of a running model, for its profile and its trace.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "runtime/executor.hpp"

namespace Mln {

/// While it lives, each of the executor's trace events ends one call and may begin the next.
class CallClock {
public:
    using Clock = std::chrono::steady_clock;
    using Milliseconds = std::chrono::duration<double, std::milli>;

    struct Lap {
        size_t call;
        Clock::time_point start;
        Milliseconds on_host{};
        std::optional<Milliseconds> on_device;  ///< By the GPU's own clock, if the call ran there.
    };

    CallClock(Executor& executor, std::span<const Metadata::Call> calls, std::function<void(const Lap&)> take);
    CallClock(const CallClock&) = delete;
    CallClock& operator=(const CallClock&) = delete;
    ~CallClock();

private:
    void begin(size_t next);

    Executor& executor_;
    std::span<const Metadata::Call> calls_;
    std::function<void(const Lap&)> take_;
    Lap lap_;
};

}  // namespace Mln
