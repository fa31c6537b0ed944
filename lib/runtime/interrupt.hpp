// How a call learns that it must stop.
#pragma once

#include <atomic>
#include <chrono>

#include "artifact/fault.hpp"

namespace Mln {

class Interrupt {
public:
    using Clock = std::chrono::steady_clock;

    /// Starts a call. A limit of zero is none.
    void begin(Clock::duration limit) {
        cancelled_ = false;
        limit_ = limit;
        if (limit_.count() > 0) start_ = Clock::now();
    }

    /// Any thread or signal handler may call this.
    void cancel() { cancelled_ = true; }

    /// Throws a Fault with MLN_CANCELLED or MLN_DEADLINE_PASSED, if the call must stop.
    void check() const {
        if (cancelled_) fail_with(MLN_CANCELLED, "the call was cancelled");
        if (limit_.count() > 0 && Clock::now() - start_ >= limit_)
            fail_with(MLN_DEADLINE_PASSED, "the call passed its deadline of {:g} s",
                      std::chrono::duration<double>(limit_).count());
    }

private:
    std::atomic<bool> cancelled_ = false;
    Clock::duration limit_{};
    Clock::time_point start_;
};

}  // namespace Mln
