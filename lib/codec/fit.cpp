#include "codec/fit.hpp"

#include <mln/sdk/half.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace Mln {
namespace {

using Values = std::span<const float>;

/// Four floats side by side. A compiler may not reorder a sum, so it would not use vectors for these loops by itself.
using Lanes = float __attribute__((vector_size(16)));
constexpr size_t lane_count = sizeof(Lanes) / sizeof(float);

Lanes lanes_at(Values values, size_t first) {
    Lanes lanes;
    std::memcpy(&lanes, &values[first], sizeof lanes);
    return lanes;
}

float total(Lanes lanes) {
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/// The nearest integer from `lowest` to `highest`, for a float or for Lanes. NaN gives `lowest`.
template <typename Real>
Real nearest(Real x, float lowest, float highest) {
    constexpr float no_fraction = 0x1.8p23F;  // Floats around it are whole numbers.
    x = x > lowest ? x : Real{} + lowest;
    x = x < highest ? x : Real{} + highest;
    return (x + no_fraction) - no_fraction;
}

float reciprocal(float scale) {
    return scale == 0 ? 0 : 1 / scale;
}

float as_half(float value) {
    return static_cast<float>(Sdk::Half(value));
}

struct Range {
    float least, most;

    /// Of the two, the one that is further from zero.
    float peak() const { return -least > most ? least : most; }
};

Range range_of(Values values) {
    Lanes least = Lanes{} + values[0], most = least;
    const size_t whole = values.size() / lane_count * lane_count;
    for (size_t i = 0; i < whole; i += lane_count) {
        const Lanes x = lanes_at(values, i);
        least = x < least ? x : least;
        most = x > most ? x : most;
    }
    Range range{std::min({least[0], least[1], least[2], least[3]}), std::max({most[0], most[1], most[2], most[3]})};
    for (const float x : values.subspan(whole)) range = {std::min(range.least, x), std::max(range.most, x)};
    return range;
}

/// value = code * scale + offset.
struct Grid {
    float scale = 0, offset = 0;
};

/// The codes that a grid gives a group, as the sums from which least squares finds the best grid for those codes.
struct Sums {
    float codes, squares, products;
};

Sums sums_on(const BlockFormat& format, Values values, float steps_per_unit, float offset) {
    const auto lowest = static_cast<float>(format.lowest_code()), highest = static_cast<float>(format.highest_code());
    Lanes codes{}, squares{}, products{};
    for (size_t i = 0; i < values.size(); i += lane_count) {
        const Lanes x = lanes_at(values, i), code = nearest((x - offset) * steps_per_unit, lowest, highest);
        codes += code;
        squares += code * code;
        products += code * x;
    }
    return {total(codes), total(squares), total(products)};
}

/// By how many steps the candidates stretch the plain grid, which just spans a group's values.
constexpr std::array stretches{0.F, -0.25F, 0.25F, -0.5F, 0.5F, -0.75F, 0.75F, -1.F, 1.F};

/// The peak goes to the negative end, which has one code more. So the scale may be negative.
Grid symmetric_grid(const BlockFormat& format, Values values) {
    const float peak = range_of(values).peak(), lowest = static_cast<float>(format.lowest_code());
    Grid best{peak / lowest};
    float most_explained = 0;  // Of the sum of the squared values. The rest is the error.
    for (const float stretch : stretches) {
        const Sums sums = sums_on(format, values, (lowest - stretch) * reciprocal(peak), 0);
        const float scale = sums.products * reciprocal(sums.squares), explained = scale * sums.products;
        if (explained <= most_explained || !std::isfinite(explained)) continue;
        most_explained = explained;
        best.scale = scale;
    }
    return best;
}

/// By how many steps a candidate's ends lie within a group's values. Each end is tried by itself, as tails are uneven.
constexpr std::array insets{0.15F, -0.2F, 0.5F};

Grid affine_grid(const BlockFormat& format, Values values) {
    // A superblock's offsets are multiples of one float, so they need one sign.
    const bool may_be_positive = format.superblock == 0;
    auto [least, most] = range_of(values);
    if (!may_be_positive) least = std::min(least, 0.F);
    const auto steps = static_cast<float>(format.highest_code()), count = static_cast<float>(values.size());
    float sum = 0;
    for (const float x : values) sum += x;

    Grid best{(most - least) / steps, least};
    double most_explained = 0;
    for (size_t candidate = 0; candidate < insets.size() * insets.size(); ++candidate) {
        const float below = insets[candidate / insets.size()], above = insets[candidate % insets.size()];
        const float step = (most - least) / (steps + below + above);
        const Sums sums = sums_on(format, values, reciprocal(step), least + step * below);
        const double spread = double{count} * sums.squares - double{sums.codes} * sums.codes;
        if (spread <= 0) continue;
        double scale = (double{count} * sums.products - double{sums.codes} * sum) / spread;
        double offset = (sum - scale * sums.codes) / count;
        if (offset > 0 && !may_be_positive) {
            scale = sums.products / sums.squares;
            offset = 0;
        }
        const double explained = scale * sums.products + offset * sum;
        if (explained <= most_explained || !std::isfinite(explained)) continue;
        most_explained = explained;
        best = {static_cast<float>(scale), static_cast<float>(offset)};
    }
    return best;
}

Grid grid_for(const BlockFormat& format, Values values) {
    if (format.affine) return affine_grid(format, values);
    if (format.bits < 8) return symmetric_grid(format, values);
    // A search gains next to nothing here. Without the code -128, products of two codes can be negated.
    return {std::abs(range_of(values).peak()) / static_cast<float>(format.highest_code())};
}

/// Makes each of a superblock's `wanted` a multiple, from `lowest` to `highest`, of the f16 that it returns.
float as_multiples(std::span<float> wanted, std::span<int8_t> multiples, float lowest, float highest) {
    const float unit = as_half(range_of(wanted).peak() / (lowest < 0 ? lowest : highest));
    for (size_t i = 0; i < wanted.size(); ++i) {
        const float multiple = nearest(wanted[i] * reciprocal(unit), lowest, highest);
        multiples[i] = static_cast<int8_t>(multiple);
        wanted[i] = multiple * unit;
    }
    return unit;
}

/// Rounds the groups' scales and offsets to what the format can store, and notes that in `row`.
void store_grids(const BlockFormat& format, std::span<float> scales, std::span<float> offsets, RowCodes& row) {
    if (format.superblock == 0) {
        for (size_t i = 0; i < scales.size(); ++i) {
            row.scales.push_back(scales[i] = format.group == 0 ? scales[i] : as_half(scales[i]));
            if (format.affine) row.offsets.push_back(offsets[i] = as_half(offsets[i]));
        }
        return;
    }
    // As in GGML: six bits for each of two factors, or eight for one.
    const float lowest = format.affine ? 0 : -128, highest = format.affine ? 63 : 127;
    const size_t count = format.superblock / format.group;
    row.group_scales.resize(scales.size());
    row.group_offsets.resize(offsets.size());
    for (size_t first = 0; first < scales.size(); first += count) {
        const auto unit_of = [&](std::span<float> wanted, std::span<int8_t> multiples) {
            return as_multiples(wanted.subspan(first, count), multiples.subspan(first, count), lowest, highest);
        };
        row.scales.push_back(unit_of(scales, row.group_scales));
        if (format.affine) row.offsets.push_back(unit_of(offsets, row.group_offsets));
    }
}

}  // namespace

RowCodes fit(const BlockFormat& format, Values values) {
    const size_t group = format.group_in(std::ssize(values)), groups = values.size() / group;
    std::vector<float> scales(groups), offsets(groups);
    for (size_t g = 0; g < groups; ++g) {
        const Grid grid = grid_for(format, values.subspan(g * group, group));
        scales[g] = grid.scale;
        offsets[g] = grid.offset;
    }
    RowCodes row{.codes = std::vector<int8_t>(values.size())};
    store_grids(format, scales, offsets, row);

    // The codes are chosen last, so that they make up for the rounding of the scales.
    const auto highest = static_cast<float>(format.highest_code());
    const float lowest = format.bits == 8 ? -highest : static_cast<float>(format.lowest_code());
    for (size_t g = 0; g < groups; ++g) {
        const auto code = [=, steps_per_unit = reciprocal(scales[g]), offset = offsets[g]](float value) {
            return static_cast<int8_t>(nearest((value - offset) * steps_per_unit, lowest, highest));
        };
        std::ranges::transform(values.subspan(g * group, group), &row.codes[g * group], code);
    }
    return row;
}

}  // namespace Mln
