#include "tune/race.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// One lap in so many may be lost to noise.
constexpr size_t laps_for_a_loss = 5;
/// What a workload may seem to lose, as a share of the model's time.
constexpr double most_loss = 0.01;

double quotient(double part, double whole) {
    return part > 0 && whole > 0 ? part / whole : 1;
}

double median_over(size_t laps, const auto& value) {
    std::vector<double> values(laps);
    for (size_t lap = 0; lap < laps; ++lap) values[lap] = value(lap);
    std::ranges::sort(values);
    return (values[(laps - 1) / 2] + values[laps / 2]) / 2;
}

Lap fastest_of(std::span<const Lap> laps) {
    Lap fastest = laps.front();
    for (const Lap& lap : laps)
        for (size_t i = 0; i < lap.size(); ++i) fastest[i] = std::min(fastest[i], lap[i]);
    return fastest;
}

double ratio_of_lap(const Race& race, size_t lap) {
    return quotient(share_of(race.challenger[lap], race.whole), share_of(race.incumbent[lap], race.whole));
}

}  // namespace

double share_of(const Lap& part, const Lap& whole) {
    double sum = 0;
    for (size_t i = 0; i < part.size(); ++i) sum += whole[i] > 0 ? part[i] / whole[i] : 0;
    return sum / static_cast<double>(part.size());
}

double Race::best_ratio() const {
    return quotient(share_of(fastest_of(challenger), whole), share_of(fastest_of(incumbent), whole));
}

double Race::ratio() const {
    return median_over(challenger.size(), [&](size_t lap) { return ratio_of_lap(*this, lap); });
}

double Race::ratio_in(size_t workload) const {
    return median_over(challenger.size(),
                       [&](size_t lap) { return quotient(challenger[lap][workload], incumbent[lap][workload]); });
}

bool Race::is_no_loss() const {
    for (size_t i = 0; i < whole.size(); ++i) {
        const auto loss = [&](size_t lap) { return challenger[lap][i] - incumbent[lap][i]; };
        if (median_over(challenger.size(), loss) > most_loss * whole[i]) return false;
    }
    return ratio() < 1;
}

bool Race::is_won() const {
    size_t losses = 0;
    for (size_t lap = 0; lap < challenger.size(); ++lap) losses += ratio_of_lap(*this, lap) >= 1 ? 1 : 0;
    return is_no_loss() && ratio() < winning_ratio && best_ratio() < winning_ratio &&
           losses <= challenger.size() / laps_for_a_loss;
}

}  // namespace Mln
