// Whether one program is slower than another, judged from pairs of timings so that noise alone decides nothing.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace Mln {

/// Of the interval: it holds the true median at least this often.
inline constexpr double slowdown_confidence = 0.99;
/// With fewer, not even the smallest and the largest ratio make such an interval.
inline constexpr int least_pairs = 8;

struct TimedPair {
    double candidate, baseline;
};

/// The median of the pairs' ratios less 1, and its interval. So 0.05 is 5% more time than the baseline.
struct Slowdown {
    enum class Verdict { Within, Undecided, Over };

    double median, least, most;

    /// Only a whole interval on one side of the limit decides.
    Verdict against(double limit) const;
};

/// Takes at least `least_pairs`. It assumes nothing of how the noise is distributed.
Slowdown slowdown_of(std::span<const TimedPair> pairs);

/// 0.05 for "5%". The sign is required, as 5 and 0.05 could each be meant either way; 0 needs none.
std::optional<double> parse_percentage(std::string_view text);

}  // namespace Mln
