// Picks a token by its logit, exactly as softmax would have it, but without an exponential for each of the vocabulary.
//
// One pass finds the peak of each block of logits. A draw takes a block by the weight of its peak, and a token in it
// evenly, and keeps that with the odds of its own weight to the peak's. So a token comes up in proportion to its
// weight.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

/// SplitMix64, which gives the same numbers with any compiler and library.
class Random {
public:
    explicit Random(uint64_t seed = 0) : state_(seed) {}

    uint64_t bits() {
        uint64_t x = state_ += 0x9E3779B97F4A7C15;
        x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
        x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
        return x ^ (x >> 31);
    }

    /// From 0, and below 1.
    double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

private:
    uint64_t state_;
};

/// A logit of NaN counts as minus infinity.
class Distribution {
public:
    /// The temperature matters only to the draws, for which it is above 0.
    Distribution(std::span<const float> logits, float temperature)
        : logits_(logits), temperature_(temperature), peaks_((logits.size() + block - 1) / block) {
        const size_t whole = logits.size() / block;
        for (size_t b = 0; b < whole; ++b) peaks_[b] = peak_of(logits.subspan(b * block).first<block>());
        if (whole < peaks_.size()) peaks_.back() = peak_of(logits_of(whole));
        top_ = peak_of(std::span<const float>(peaks_));
    }

    /// Nothing else may be called unless it is.
    bool is_finite() const { return std::isfinite(top_); }

    /// The first, of equals.
    size_t likeliest() const {
        const size_t b = std::ranges::find(peaks_, top_) - peaks_.begin();
        return std::ranges::find(logits_.subspan(b * block), top_) - logits_.begin();
    }

    /// Among the fewest of the likeliest tokens that have `top_p` of all weight.
    size_t draw(double top_p, Random& random) {
        running_.resize(peaks_.size());
        double sum = 0;
        for (size_t b = 0; b < peaks_.size(); ++b) running_[b] = sum += weight(peaks_[b]);
        for (float refused = lowest;;) {
            const size_t token = draw_any(random);
            if (logits_[token] <= refused) continue;
            if (top_p == 1 || is_in_nucleus(logits_[token], top_p)) return token;
            refused = logits_[token];
        }
    }

    /// The same, once all but the likeliest `top_k` are gone.
    size_t draw(size_t top_k, double top_p, Random& random) {
        const std::vector<size_t> tokens = likeliest(top_k);
        running_.resize(tokens.size());
        double sum = 0;
        for (size_t i = 0; i < tokens.size(); ++i) running_[i] = sum += weight(logits_[tokens[i]]);
        running_.erase(std::ranges::lower_bound(running_, top_p * sum) + 1, running_.end());
        return tokens[pick(random)];
    }

private:
    static constexpr size_t block = 32;
    static constexpr float lowest = -std::numeric_limits<float>::infinity();

    template <size_t Count>
    static float peak_of(std::span<const float, Count> logits) {
        float peak = lowest;
        for (const float logit : logits) peak = logit > peak ? logit : peak;
        return peak;
    }

    std::span<const float> logits_of(size_t b) const {
        return logits_.subspan(b * block, std::min(block, logits_.size() - b * block));
    }

    /// That of the likeliest is 1.
    double weight(float logit) const { return logit > lowest ? std::exp((logit - top_) / temperature_) : 0; }

    /// An index into `running_`, by how much it grows there.
    size_t pick(Random& random) const {
        return std::upper_bound(running_.begin(), running_.end() - 1, random.fraction() * running_.back()) -
               running_.begin();
    }

    size_t draw_any(Random& random) const {
        for (;;) {
            const size_t b = pick(random), token = b * block + random.bits() % block;
            if (token < logits_.size() && random.fraction() * weight(peaks_[b]) < weight(logits_[token])) return token;
        }
    }

    /// Whether the likelier tokens have less than `top_p` of all weight. The peaks bound that of the blocks that have
    /// none of them, and the bounds mostly decide.
    bool is_in_nucleus(float logit, double top_p) {
        if (logit == top_) return true;
        double likelier = 0, known = 0, other_peaks = 0;
        for (size_t b = 0; b < peaks_.size(); ++b) {
            if (peaks_[b] <= logit) {
                other_peaks += running_[b] - (b == 0 ? 0 : running_[b - 1]);
                continue;
            }
            for (const float each : logits_of(b)) {
                const double share = weight(each);
                known += share;
                if (each > logit) likelier += share;
            }
        }
        if (likelier < top_p * (known + other_peaks)) return true;
        if (likelier >= top_p * (known + other_peaks * block)) return false;
        return likelier < top_p * total_weight();
    }

    double total_weight() {
        const auto add = [&](double sum, float logit) { return sum + weight(logit); };
        if (!total_) total_ = std::accumulate(logits_.begin(), logits_.end(), 0.0, add);
        return *total_;
    }

    /// In falling order. None of them lies below the `count`th peak.
    std::vector<size_t> likeliest(size_t count) const {
        float least = lowest;
        if (count <= peaks_.size()) {
            std::vector<float> highest(count);
            std::ranges::partial_sort_copy(peaks_, highest, std::greater{});
            least = highest.back();
        }
        std::vector<size_t> tokens;
        for (size_t b = 0; b < peaks_.size(); ++b)
            for (size_t i = 0; peaks_[b] >= least && i < logits_of(b).size(); ++i)
                if (logits_of(b)[i] >= least) tokens.push_back(b * block + i);
        std::ranges::sort(
            tokens, [&](size_t a, size_t b) { return logits_[a] != logits_[b] ? logits_[a] > logits_[b] : a < b; });
        tokens.resize(std::min(count, tokens.size()));
        return tokens;
    }

    std::span<const float> logits_;
    float temperature_, top_ = lowest;
    std::vector<float> peaks_;
    std::vector<double> running_;  ///< Sums of weights: of the peaks, or of the likeliest tokens.
    std::optional<double> total_;
};
