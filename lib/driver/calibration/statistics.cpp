#include "driver/calibration/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "passes/quantization.hpp"

namespace Mln {
namespace {

constexpr size_t bins = 4096;
/// A channel that the samples leave quiet still gets the range of one whose peak is this share of the highest.
constexpr double least_peak = 1.0 / 32;
/// Gains of their own must shrink the channels' steps to this share, to be worth the risk of clipping.
constexpr double worthwhile = 0.9;
/// The ranges that are tried go down from the extremes in this many equal parts.
constexpr int parts = 40;
/// Keeps scales, and their products with weights, normal numbers.
constexpr double least_scale = 1e-20;

/// The square root shares a channel's smallness out evenly between its own codes and those of its weights.
std::vector<double> gains_for(std::vector<double> peaks) {
    const double highest = std::ranges::max(peaks);
    for (double& peak : peaks) peak = highest > 0 ? std::sqrt(std::max(peak / highest, least_peak)) : 1;
    return peaks;
}

/// The root mean square of the channels' ranges, if these gains must cover those peaks.
double mean_range(std::span<const double> gains, std::span<const double> peaks) {
    double range = 0;
    for (size_t i = 0; i < gains.size(); ++i) range = std::max(range, peaks[i] / gains[i]);
    return range * std::sqrt(std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0) /
                             static_cast<double>(gains.size()));
}

/// Other inputs go beyond the samples, the more so the fewer values those gave. 16 bits have one to spare.
double headroom(size_t rows, DType dtype) {
    return std::min(1.5, 1 + 16 / std::sqrt(static_cast<double>(rows))) * (bits_of(dtype) > 8 ? 2 : 1);
}

}  // namespace

Statistics::Statistics(size_t channels) : channels_(channels) {}

bool Statistics::add_extremes(const Runtime::Tensor& tensor) {
    const std::span values = tensor.values<float>();
    if (values.empty()) return true;
    const size_t rows = values.size() / channels_.size(), batch = tensor.shape().size() > 1 ? tensor.shape()[0] : 1;
    for (size_t row = 0; row < rows; ++row) {
        const size_t half = (samples_ + row / (rows / batch)) % 2;
        for (const float* value = &values[row * channels_.size()]; Channel& channel : channels_) {
            channel.least = std::min(channel.least, *value);
            channel.most = std::max(channel.most, *value);
            channel.peaks[half] = std::max(channel.peaks[half], std::abs(*value));
            channel.sum += *value++;
        }
    }
    samples_ += batch;
    rows_ += rows;
    return std::ranges::all_of(channels_, [](const Channel& channel) { return std::isfinite(channel.sum); });
}

/// A channel that answers to something rare may be quiet in all samples. So channels get gains only if those from
/// half of the samples do well on the other half too.
void Statistics::choose_gains() {
    const auto peaks_in = [&](std::initializer_list<size_t> halves) {
        std::vector<double> peaks(channels_.size());
        for (size_t i = 0; i < peaks.size(); ++i)
            for (const size_t half : halves) peaks[i] = std::max<double>(peaks[i], channels_[i].peaks[half]);
        return peaks;
    };
    const std::vector<double> peaks = peaks_in({0, 1});
    const double held_out =
        (mean_range(gains_for(peaks_in({0})), peaks) + mean_range(gains_for(peaks_in({1})), peaks)) / 2;
    const bool has_gains = samples_ > 1 && held_out < worthwhile * std::ranges::max(peaks);
    gains_ = has_gains ? gains_for(peaks) : std::vector<double>(peaks.size(), 1);
    for (size_t i = 0; i < channels_.size(); ++i) {
        least_ = std::min(least_, channels_[i].least / gains_[i]);
        most_ = std::max(most_, channels_[i].most / gains_[i]);
    }
    // A tensor that was all zeros says nothing about its scale.
    if (least_ == most_) least_ = -1, most_ = 1;
    histogram_.resize(bins);
}

void Statistics::add_to_histogram(const Runtime::Tensor& tensor) {
    if (gains_.empty()) choose_gains();
    const std::span values = tensor.values<float>();
    const double density = bins / (most_ - least_);
    for (size_t first = 0; first < values.size(); first += gains_.size()) {
        for (size_t i = 0; i < gains_.size(); ++i) {
            const float value = values[first + i];
            const double bin = std::clamp((value / gains_[i] - least_) * density, 0.0, bins - 1.0);
            histogram_[static_cast<size_t>(bin)] += value != 0;
        }
    }
}

/// For a range of that share of the extremes: an even error of rounding within it, and that of clipping beyond.
double Statistics::squared_error(double share, double steps) const {
    const double width = most_ - least_, step = share * width / steps;
    double error = 0;
    for (size_t bin = 0; bin < bins; ++bin) {
        const double value = least_ + (static_cast<double>(bin) + 0.5) * width / bins;
        const double beyond = value - std::clamp(value, share * least_, share * most_);
        error += static_cast<double>(histogram_[bin]) * (beyond * beyond + step * step / 12);
    }
    return error;
}

Coding Statistics::coding(DType dtype) const {
    const auto [first, last] = range_of_codes(dtype);
    const auto steps = static_cast<double>(last - first);
    double share = 1, least_error = squared_error(share, steps);
    for (int part = parts - 1; part > 0; --part) {
        const double tried = static_cast<double>(part) / parts, error = squared_error(tried, steps);
        if (error < least_error) least_error = error, share = tried;
    }
    const double scale = std::max(share * headroom(rows_, dtype) * (most_ - least_) / steps, least_scale);

    Coding coding{gains_, first + std::llround(-least_ / (most_ - least_) * steps)};
    if (std::ranges::min(gains_) == 1) coding.scales.resize(1);
    for (double& gain : coding.scales) gain *= scale;
    coding.means.reserve(channels_.size());
    for (const Channel& channel : channels_) {
        const double mean = channel.sum / static_cast<double>(rows_);
        coding.means.push_back(std::abs(mean) < least_scale ? 0 : mean);
    }
    return coding;
}

}  // namespace Mln
