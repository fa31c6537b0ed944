#include "frequencies.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// Goes from 0 at `from` to 1 at `to`.
double ramp(double x, double from, double to) {
    return from == to ? x > from : std::clamp((x - from) / (to - from), 0.0, 1.0);
}

}  // namespace

Frequencies plain_frequencies(int64_t head_size, double base) {
    std::vector<double> radians(head_size / 2);
    for (size_t pair = 0; pair < radians.size(); ++pair)
        radians[pair] = std::pow(base, -static_cast<double>(pair) / static_cast<double>(radians.size()));
    return {radians};
}

Frequencies linear_frequencies(int64_t head_size, double base, double factor) {
    Frequencies result = plain_frequencies(head_size, base);
    for (double& each : result.radians) each /= factor;
    return result;
}

Frequencies llama3_frequencies(int64_t head_size, double base, const Stretch& stretch) {
    Frequencies result = plain_frequencies(head_size, base);
    for (double& each : result.radians) {
        const double turns = each * stretch.original_context / full_turn;
        each = std::lerp(each / stretch.factor, each, ramp(turns, stretch.few_turns, stretch.many_turns));
    }
    return result;
}

Frequencies yarn_frequencies(int64_t head_size, double base, const Stretch& stretch, const YarnOptions& options) {
    const auto size = static_cast<double>(head_size);
    const auto pair_that_makes = [&](double turns) {
        return size / 2 * std::log(stretch.original_context / (turns * full_turn)) / std::log(base);
    };
    const double fast = pair_that_makes(stretch.many_turns), slow = pair_that_makes(stretch.few_turns);
    const double first = std::max(options.whole_pairs ? std::floor(fast) : fast, 0.0);
    // Models were trained with this bound, though a head has only half as many pairs.
    const double last = std::min(options.whole_pairs ? std::ceil(slow) : slow, size - 1);

    Frequencies result = plain_frequencies(head_size, base);
    for (double pair = 0; double& each : result.radians)
        each = std::lerp(each, each / stretch.factor, ramp(pair++, first, last));
    result.magnitude = options.magnitude.value_or(yarn_magnitude(stretch.factor));
    return result;
}

double yarn_magnitude(double factor, double weight) {
    return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor);
}
