#include "driver/calibration/nudges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "passes/quantization.hpp"

namespace Mln {
namespace {

/// This share of the mean variance is added to each, so that no term is trusted to be just a mix of the others.
constexpr double damping = 0.01;

using Matrix = std::vector<std::vector<double>>;

/// Turns the lower triangle of a covariance into L of L D L', where D is diagonal and L's diagonal is ones.
void factorize(Matrix& lower) {
    double mean = 0;
    for (const std::vector<double>& row : lower) mean += row.back() / static_cast<double>(lower.size());
    std::vector<double> diagonal(lower.size());
    for (size_t i = 0; i < lower.size(); ++i) {
        std::vector<double> scaled(i);
        for (size_t j = 0; j < i; ++j) {
            scaled[j] = lower[i][j];
            for (size_t k = 0; k < j; ++k) scaled[j] -= scaled[k] * lower[j][k];
            lower[i][j] = scaled[j] / diagonal[j];
        }
        // The least variance is far below that of rounding, and serves inputs that never varied.
        diagonal[i] = lower[i][i] + std::max(damping * mean, 1e-6) -
                      std::inner_product(scaled.begin(), scaled.end(), lower[i].begin(), 0.0);
    }
}

/// Rounds the last term first. Each passes its error on to those that are left, as far as their inputs predict its own.
std::vector<int> nudges_of_row(const std::vector<double>& steps, const Matrix& factor, double largest_code) {
    std::vector<int> nudges(steps.size());
    std::vector<double> wanted = steps;
    for (size_t i = steps.size(); i-- > 0;) {
        const double nearest = std::rint(steps[i]);
        const double code = std::clamp(std::rint(wanted[i]), std::max(nearest - largest_nudge, -largest_code),
                                       std::min(nearest + largest_nudge, largest_code));
        nudges[i] = static_cast<int>(code - nearest);
        for (size_t j = 0; j < i; ++j) wanted[j] += factor[i][j] * (steps[i] - code);
    }
    return nudges;
}

}  // namespace

Covariance::Covariance(const Footprint& footprint, const Statistics& statistics)
    : footprint_(footprint),
      means_(statistics.means()),
      picker_(statistics.rows()),
      sums_(footprint.terms() * footprint.terms()) {}

/// The terms less their means, with zeros around the image. Strides only choose among such patches.
std::vector<float> Covariance::patch_around(const Runtime::Tensor& tensor, int64_t row) const {
    const auto& [channels, taps, dilations] = footprint_;
    const bool is_image = taps[0] * taps[1] > 1;
    const int64_t height = is_image ? tensor.shape()[1] : 1, width = is_image ? tensor.shape()[2] : 1;
    const std::span values = tensor.values<float>();
    std::vector<float> patch;
    patch.reserve(footprint_.terms());
    for (int64_t tap = 0; tap < taps[0] * taps[1]; ++tap) {
        const int64_t down = (tap / taps[1] - taps[0] / 2) * dilations[0], y = row / width % height + down;
        const int64_t right = (tap % taps[1] - taps[1] / 2) * dilations[1], x = row % width + right;
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        for (int64_t channel = 0; channel < channels; ++channel) {
            const float value = is_inside ? values[(row + down * width + right) * channels + channel] : 0;
            patch.push_back(value - static_cast<float>(means_[channel]));
        }
    }
    return patch;
}

void Covariance::add(const Runtime::Tensor& tensor) {
    for (int64_t row = 0; row < std::ssize(tensor.values<float>()) / footprint_.channels; ++row) {
        if (!picker_.picks_next()) continue;
        const std::vector<float> patch = patch_around(tensor, row);
        for (size_t i = 0; i < patch.size(); ++i) {
            const float term = patch[i];
            float* sums = &sums_[i * patch.size()];
            for (size_t j = 0; j <= i; ++j) sums[j] += term * patch[j];
        }
    }
}

std::string Covariance::nudges(std::span<const float> weights, std::span<const double> scales) const {
    const auto is_finite = [](float real) { return std::isfinite(real); };
    if (!std::ranges::all_of(sums_, is_finite) || !std::ranges::all_of(weights, is_finite)) return {};
    const size_t terms = footprint_.terms();
    const auto scale = [&](size_t term) { return scales[term % scales.size()]; };
    const auto between_codes = [&](size_t a, size_t b) {
        return sums_[std::max(a, b) * terms + std::min(a, b)] / (scale(a) * scale(b));
    };
    // The terms that vary most are rounded first, while many are left to make up for them.
    std::vector<size_t> order(terms);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t term) { return std::pair(between_codes(term, term), term); });
    Matrix factor(terms);
    for (size_t i = 0; i < terms; ++i) {
        factor[i].resize(i + 1);
        for (size_t j = 0; j <= i; ++j) factor[i][j] = between_codes(order[i], order[j]);
    }
    factorize(factor);

    const auto largest_code = static_cast<double>(range_of_codes(DType::Int8).most);
    std::string text(weights.size(), no_nudge);
    for (size_t row = 0; row < weights.size(); row += terms) {
        std::vector<double> steps(terms);
        std::ranges::transform(order, steps.begin(), [&](size_t term) { return weights[row + term] * scale(term); });
        const double peak = std::max(-std::ranges::min(steps), std::ranges::max(steps));
        if (peak == 0) continue;
        for (double& each : steps) each *= largest_code / peak;
        const std::vector<int> nudges = nudges_of_row(steps, factor, largest_code);
        for (size_t i = 0; i < terms; ++i) text[row + order[i]] = static_cast<char>(no_nudge + nudges[i]);
    }
    return text;
}

}  // namespace Mln
