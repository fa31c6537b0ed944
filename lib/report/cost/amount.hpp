// Counts that follow a model's dimensions, and that no sum or product can overflow.
#pragma once

#include "support/ranges.hpp"

namespace Mln::Cost {

struct Amount {
    /// With each dimension at its largest. It is exact for all that 64 bits hold, and rounds beyond.
    long double value = 0;
    std::optional<Index> formula = Index();  ///< None if a coefficient outgrew 64 bits.

    bool is_symbolic() const { return formula && !formula->constant(); }
};

inline int64_t largest_of(const Dimension& dimension) {
    return dimension.max - dimension.max % dimension.multiple_of;
}

Amount amount_of(const Index& formula, std::span<const Dimension> dimensions);

Amount operator+(const Amount& a, const Amount& b);
Amount operator*(const Amount& a, const Amount& b);

/// Three digits and a prefix of powers of 1000, as in "8.18 G" and, with the unit "B", "102 MB".
std::string rounded_text(long double value, std::string_view unit = "");

}  // namespace Mln::Cost
