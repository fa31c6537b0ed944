// What the steps that quantise share: literals, and the recipes that round weights to codes.
#pragma once

#include "passes/rewrite.hpp"

namespace Mln {

/// None unless the text is finite f32 numbers with blanks between them.
std::optional<std::vector<double>> parse_reals(std::string_view text);

/// The attributes of a literal. One real is a scalar, and several are a vector.
Attributes real_literal(std::span<const double> reals);
Attributes integer_literal(DType dtype, int64_t value);

/// Weights are symmetric, so u8 has those of i8.
DType weight_dtype(DType policy);

/// All are Folded.
struct WeightCodes {
    Value codes;
    Value scales;  ///< With an extent of 1 along the axes that share one.
    Value steps;   ///< The weights as multiples of their scales, before rounding.
};

/// A scale takes the largest magnitude along the `shared` axes to the largest code. With `taps` above 1, the axes
/// between the first and the last are that many taps of a filter. With `nudges`, those alone decide the rounding.
WeightCodes round_weights(const Graph& graph, Rewrite& rewrite, Value weights, DType dtype, const Shape& shared,
                          int64_t taps = 1, std::string_view nudges = {});

}  // namespace Mln
