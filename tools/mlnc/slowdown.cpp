#include "slowdown.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

namespace Mln {
namespace {

/// How many of the sorted ratios the interval leaves out at each end. Each ratio is below the true median with a chance
/// of one half, so the count of those is binomial.
size_t outliers_among(size_t count) {
    double log_chance = -static_cast<double>(count) * std::log(2.0), tail = std::exp(log_chance);
    for (size_t left_out = 0;; ++left_out) {
        log_chance += std::log(static_cast<double>(count - left_out) / static_cast<double>(left_out + 1));
        tail += std::exp(log_chance);
        if (2 * tail > 1 - slowdown_confidence) return left_out;
    }
}

}  // namespace

Slowdown::Verdict Slowdown::against(double limit) const {
    if (least > limit) return Verdict::Over;
    return most <= limit ? Verdict::Within : Verdict::Undecided;
}

Slowdown slowdown_of(std::span<const TimedPair> pairs) {
    std::vector<double> excesses;
    excesses.reserve(pairs.size());
    for (const auto& [candidate, baseline] : pairs)
        excesses.push_back(candidate == baseline ? 0 : (candidate - baseline) / baseline);
    std::ranges::sort(excesses);
    const size_t last = excesses.size() - 1, left_out = outliers_among(excesses.size());
    return {(excesses[last / 2] + excesses[(last + 1) / 2]) / 2, excesses[left_out], excesses[last - left_out]};
}

std::optional<double> parse_percentage(std::string_view text) {
    double percent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
    const std::string_view rest = text.substr(end - text.data());
    const bool has_sign = rest == "%" || rest == " %" || (rest.empty() && percent == 0);
    if (error != std::errc() || !has_sign || !std::isfinite(percent) || percent < 0) return std::nullopt;
    return percent / 100;
}

}  // namespace Mln
