#include "runtime/thread_choice.hpp"

#include <algorithm>

namespace Mln {
namespace {

using namespace std::chrono_literals;

/// The first calls of a round wake the threads and move data between caches. Only the last ones count.
constexpr size_t least_round_calls = 8;
constexpr ThreadChoice::Duration least_round_time = 500us;
/// Threads do not slow down a call that is longer than this, and a trial without them would be felt.
constexpr ThreadChoice::Duration longest_tried = 1ms;
constexpr size_t most_rounds_between_trials = 256;

}  // namespace

void ThreadChoice::note(Duration time) {
    latest_.at(calls_++ % latest_.size()) = time;
    elapsed_ += time;
    if (calls_ < least_round_calls || elapsed_ < least_round_time) return;
    calls_ = 0;
    elapsed_ = {};
    std::ranges::sort(latest_);
    finish_round(latest_[latest_.size() / 2]);
}

void ThreadChoice::finish_round(Duration typical) {
    if (!is_trial_) {
        favoured_time_ = typical;
        is_trial_ = ++rounds_ >= rounds_between_trials_ && !(favours_threads_ && typical > longest_tried);
        return;
    }
    const bool has_won = typical < favoured_time_;
    if (has_won) favours_threads_ = !favours_threads_;
    rounds_between_trials_ = has_won ? 4 : std::min(4 * rounds_between_trials_, most_rounds_between_trials);
    rounds_ = 0;
    is_trial_ = false;
}

}  // namespace Mln
