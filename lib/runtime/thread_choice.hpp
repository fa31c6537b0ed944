// Finds out, by timing them, whether short calls are faster on the pool or on the calling thread alone.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>

namespace Mln {

/// What it costs to hand data to another core depends on where the two are, and a virtual machine's move about. So the
/// way that lost is tried again, more seldom each time.
class ThreadChoice {
public:
    using Duration = std::chrono::steady_clock::duration;

    bool uses_threads() const { return favours_threads_ != is_trial_; }
    /// Takes the time of a call that was made as `uses_threads` said.
    void note(Duration time);

private:
    void finish_round(Duration typical);

    bool favours_threads_ = true, is_trial_ = false;
    Duration favoured_time_{};
    size_t rounds_between_trials_ = 1, rounds_ = 0;

    // A round is a few calls that are made in one way.
    std::array<Duration, 5> latest_{};
    size_t calls_ = 0;
    Duration elapsed_{};
};

}  // namespace Mln
