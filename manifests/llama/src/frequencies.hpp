// How fast the pairs of a head turn with position, and the ways in which models are stretched to longer contexts.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

struct Frequencies {
    std::vector<double> radians;  ///< For each pair, from one position to the next.
    double magnitude = 1;         ///< Multiplies queries and keys.
};

/// Only frequencies that were slow in the original context are divided by the factor. Between few and many turns in
/// that context, a frequency is a blend of both.
struct Stretch {
    double factor, original_context, few_turns, many_turns;
};

Frequencies plain_frequencies(int64_t head_size, double base);
/// Divides all frequencies by the factor.
Frequencies linear_frequencies(int64_t head_size, double base, double factor);
/// Blends in proportion to the turns.
Frequencies llama3_frequencies(int64_t head_size, double base, const Stretch& stretch);

struct YarnOptions {
    bool whole_pairs = true;  ///< Whether the blend is widened to start and end at a pair.
    std::optional<double> magnitude = {};
};

/// Blends in proportion to the pair's position, and sharpens attention: arXiv:2309.00071.
Frequencies yarn_frequencies(int64_t head_size, double base, const Stretch& stretch, const YarnOptions& options = {});
double yarn_magnitude(double factor, double weight = 1);
