// Finds the parts of attention in the nodes that it is spelled out with.
#pragma once

#include "passes/pattern.hpp"

namespace Mln {

/// The last two axes of a value, swapped or not.
struct Matrices {
    Value value;
    bool swapped = false;
};

/// Floats that are added to scores, or bools that say which scores are kept.
struct ScoreMask {
    Value value;
    bool negated;  ///< It is subtracted, or says which scores are replaced.
    Shape scores;  ///< Their shape where it is applied.
};

struct SpelledAttention {
    Members members;
    Matrices queries, keys, values;  ///< Each has a row for each position.
    double scale = 1, softcap = 0;
    std::vector<ScoreMask> masks;
    std::optional<double> fill;  ///< What the masks of bools put in the place of a score.
    bool zero_nan_rows = false;
    bool swapped = false;  ///< The result has a column for each query.
    /// The shapes of the scores as they leave the first product, and as they enter the second.
    Shape products, probabilities;
};

/// Starts from the second product.
std::optional<SpelledAttention> find_attention(const Graph& graph, const Node& mix);

/// Of the same rank, with the last two axes swapped.
std::vector<size_t> swapping_last_axes(size_t rank);

}  // namespace Mln
