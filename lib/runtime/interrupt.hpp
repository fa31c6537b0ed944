// How a call learns that it must stop.
#pragma once

#include <mln/c/runtime.h>

#include <atomic>
#include <chrono>

#include "artifact/fault.hpp"

namespace Mln {

class Interrupt {
public:
    using Clock = std::chrono::steady_clock;

    /// Starts a call. A limit of zero is none. Unlike `cancel`, the flag also counts if it was raised before this.
    void begin(Clock::duration limit, const mln_cancel_flag* flag = nullptr) {
        cancelled_ = false;
        flag_ = flag;
        limit_ = limit;
        if (limit_.count() > 0) start_ = Clock::now();
    }

    /// Any thread or signal handler may call this.
    void cancel() { cancelled_ = true; }

    /// Throws a Fault with MLN_CANCELLED or MLN_DEADLINE_PASSED, if the call must stop.
    void check() const {
        if (cancelled_ || (flag_ && __atomic_load_n(&flag_->raised, __ATOMIC_ACQUIRE) != 0))
            fail_with(MLN_CANCELLED, "the call was cancelled");
        if (limit_.count() > 0 && Clock::now() - start_ >= limit_)
            fail_with(MLN_DEADLINE_PASSED, "the call passed its deadline of {:g} s",
                      std::chrono::duration<double>(limit_).count());
    }

private:
    std::atomic<bool> cancelled_ = false;
    const mln_cancel_flag* flag_ = nullptr;
    Clock::duration limit_{};
    Clock::time_point start_;
};

}  // namespace Mln
