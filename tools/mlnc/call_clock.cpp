#include "call_clock.hpp"

#include <utility>

namespace Mln {

CallClock::CallClock(Executor& executor, std::span<const Metadata::Call> calls, std::function<void(const Lap&)> take)
    : executor_(executor), calls_(calls), take_(std::move(take)), lap_{calls.size()} {
    executor_.set_trace([](void* self, size_t call) { static_cast<CallClock*>(self)->begin(call); }, this);
}

CallClock::~CallClock() {
    executor_.set_trace(nullptr, nullptr);
}

void CallClock::begin(size_t next) {
    const Milliseconds on_device(executor_.device() ? executor_.device()->lap() : 0);
    const Clock::time_point now = Clock::now();
    if (lap_.call < calls_.size()) {
        lap_.on_host = now - lap_.start;
        if (calls_[lap_.call].device == Device::Cuda) lap_.on_device = on_device;
        take_(lap_);
    }
    lap_ = {next, now};
}

}  // namespace Mln
