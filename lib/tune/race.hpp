// Whether a challenger is faster than an incumbent, by times that were taken in turns on a noisy machine.
#pragma once

#include <span>
#include <vector>

namespace Mln {

/// The milliseconds of a kernel, or of the model, in each workload.
using Lap = std::vector<double>;

/// Laps of the same number were run one after the other.
struct Race {
    std::vector<Lap> incumbent, challenger;
    Lap whole;  ///< The model's times. Each workload counts as much as any other, however short it is.

    /// The challenger's fastest time over the incumbent's. Noise only adds time, so it means something after two laps.
    double best_ratio() const;
    /// The median, over the laps, of the challenger's time over the incumbent's.
    double ratio() const;
    /// The same for one workload.
    double ratio_in(size_t workload) const;

    /// Whether it is faster overall, and makes the model slower in no workload.
    bool is_no_loss() const;
    /// Whether it is also ahead by a margin, and in nearly every lap.
    bool is_won() const;
};

/// A challenger must take less than this share of the incumbent's time.
inline constexpr double winning_ratio = 0.97;

/// The mean, over the workloads, of the share that `part` has of `whole`.
double share_of(const Lap& part, const Lap& whole);

}  // namespace Mln
