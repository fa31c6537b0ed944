#include "driver/calibration/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "passes/quantization.hpp"

namespace Mln {
namespace {

/// The weights make up for a channel's finer scale with coarser codes of their own, so it is at most this much finer.
constexpr double least_gain = 1.0 / 8;
/// The scales that a channel tries go from the least that covers it to this many times that.
constexpr double widest_candidate = 1.2;
constexpr int candidate_count = 16;
/// Keeps scales, and their products with weights, normal numbers.
constexpr double least_scale = 1e-20;

/// Few digits keep the last bits of this machine's floats out of the record.
double with_three_digits(double real) {
    return std::abs(real) < least_scale ? 0 : std::stod(fmt::format("{:.3g}", real));
}

}  // namespace

bool Statistics::add_extremes(const Runtime::Tensor& tensor) {
    const std::span values = tensor.values<float>();
    for (auto value = values.begin(); value != values.end(); ++rows_) {
        for (Channel& channel : channels_) {
            channel.least = std::min(channel.least, *value);
            channel.most = std::max(channel.most, *value);
            channel.sum += *value++;
        }
    }
    return std::ranges::all_of(channels_, [](const Channel& channel) { return std::isfinite(channel.sum); });
}

/// Such a tensor is mostly a ReLU's. Its channels answer to rare things, so the samples say less about their peaks.
bool Statistics::is_rectified() const {
    return std::ranges::all_of(channels_, [](const Channel& channel) { return channel.least == 0; });
}

/// Other inputs go beyond the samples, the more so the fewer rows those gave. Rounding errors cancel in a sum and those
/// of clipping add up, so room is cheaper than clipping. 16 bits have one to spare.
double Statistics::headroom() const {
    const auto rows = static_cast<double>(rows_);
    const double room = std::min({0.6, 2048 / rows, is_rectified() ? 1 : 12 / std::sqrt(rows)});
    return (1 + room) * (bits_of(codes_) > 8 ? 2 : 1);
}

/// Each channel's range, as a share of the widest. In a few rows a channel may be quiet by chance, so it is taken to
/// reach a multiple of the mean peak. A signed tensor's few loud channels, as in a transformer, are always the same:
/// there the square root shares the others' smallness out between their codes and those of their weights.
std::vector<double> Statistics::gains() const {
    std::vector<double> peaks(channels_.size());
    std::ranges::transform(channels_, peaks.begin(),
                           [](const Channel& each) { return std::max(-each.least, each.most); });
    const double highest = std::ranges::max(peaks);
    const double mean = std::accumulate(peaks.begin(), peaks.end(), 0.0) / static_cast<double>(peaks.size());
    const double in_doubt = mean * (1 + 16384 / static_cast<double>(rows_));
    const bool rectified = is_rectified();
    for (double& peak : peaks) {
        const double least = rectified ? in_doubt : std::min(in_doubt, std::max(1.5 * mean, std::sqrt(peak * highest)));
        peak = highest > 0 ? std::clamp(std::max(peak, least) / highest, least_gain, 1.0) : 1;
    }
    return peaks;
}

// Flat backgrounds and padding repeat one value in a channel, and its error does not cancel in sums. A scale that is a
// little coarser often has a code just there.
void Statistics::propose() {
    const std::vector<double> gain = gains();
    double least = 0, most = 0;
    for (size_t i = 0; i < channels_.size(); ++i) {
        least = std::min(least, channels_[i].least / gain[i]);
        most = std::max(most, channels_[i].most / gain[i]);
    }
    // A tensor that was all zeros says nothing about its scale.
    if (least == most) least = -1, most = 1;

    const auto [first, last] = range_of_codes(codes_);
    const auto steps = static_cast<double>(last - first);
    const double scale = std::max(headroom() * (most - least) / steps, least_scale / least_gain);
    zero_point_ = first + std::llround(-least / (most - least) * steps);
    picker_ = RowPicker(rows_);
    for (size_t i = 0; i < channels_.size(); ++i) {
        channels_[i].candidates.resize(rows_ < RowPicker::enough ? 1 : candidate_count);
        for (double nth = 0; Candidate& candidate : channels_[i].candidates)
            candidate.scale = with_three_digits(scale * gain[i] * std::pow(widest_candidate, nth++ / candidate_count));
    }
}

void Statistics::add_errors(const Runtime::Tensor& tensor) {
    const std::span values = tensor.values<float>();
    const auto [first, last] = range_of_codes(codes_);
    const auto least = static_cast<double>(first - zero_point_), most = static_cast<double>(last - zero_point_);
    for (size_t row = 0; row < values.size(); row += channels_.size()) {
        if (!picker_.picks_next()) continue;
        for (size_t i = 0; i < channels_.size(); ++i) {
            const double value = values[row + i];
            if (value == 0) continue;
            for (auto& [scale, squared_error] : channels_[i].candidates) {
                const double error = value - scale * std::clamp(std::rint(value / scale), least, most);
                squared_error += error * error;
            }
        }
    }
}

std::vector<double> Statistics::means() const {
    std::vector<double> means(channels_.size());
    std::ranges::transform(channels_, means.begin(), [&](const Channel& channel) {
        return with_three_digits(channel.sum / static_cast<double>(rows_));
    });
    return means;
}

Coding Statistics::coding() const {
    std::vector<double> scales(channels_.size());
    std::ranges::transform(channels_, scales.begin(), [](const Channel& channel) {
        return std::ranges::min(channel.candidates, {}, &Candidate::squared_error).scale;
    });
    if (std::ranges::min(scales) == std::ranges::max(scales)) scales.resize(1);
    return {scales, zero_point_};
}

}  // namespace Mln
