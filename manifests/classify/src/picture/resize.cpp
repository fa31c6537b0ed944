// Bicubic scaling with antialiasing. It rounds where Pillow does, so a model sees the pixels that it was judged on.
#include <algorithm>
#include <cmath>
#include <vector>

#include "picture.hpp"

namespace {

constexpr int fraction_bits = 22;

/// What one scaled pixel takes of a line of pixels.
struct Taps {
    ptrdiff_t first;
    std::vector<int32_t> weights;

    ptrdiff_t end() const { return first + std::ssize(weights); }
};

/// The Catmull-Rom spline, which is zero from a distance of 2 on.
double cubic(double x) {
    x = std::abs(x);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// When it shrinks, the spline widens to match, so that every pixel counts.
Taps taps_around(double centre, double scale, ptrdiff_t length) {
    const double width = std::max(scale, 1.0);
    const ptrdiff_t first = std::max<ptrdiff_t>(std::lround(centre - 2 * width), 0);
    const ptrdiff_t end = std::min<ptrdiff_t>(std::lround(centre + 2 * width), length);
    const auto weight = [&](ptrdiff_t pixel) { return cubic((static_cast<double>(pixel) + 0.5 - centre) / width); };
    double sum = 0;
    for (ptrdiff_t pixel = first; pixel < end; ++pixel) sum += weight(pixel);
    Taps taps{first, {}};
    for (ptrdiff_t pixel = first; pixel < end; ++pixel)
        taps.weights.push_back(static_cast<int32_t>(std::lround(weight(pixel) / sum * (1 << fraction_bits))));
    return taps;
}

/// For the `side` pixels in the middle of a line that is scaled by `scaled / shorter`. The rest are never computed.
std::vector<Taps> central_taps(ptrdiff_t length, ptrdiff_t shorter, int scaled, int side) {
    const ptrdiff_t whole_pixels = length * scaled / shorter;
    const auto new_length = static_cast<double>(whole_pixels);
    const double scale = static_cast<double>(length) / new_length;
    const double margin = std::nearbyint((new_length - side) / 2);  // Halves go to the even side, as in Python.
    std::vector<Taps> all;
    all.reserve(side);
    for (int pixel = 0; pixel < side; ++pixel)
        all.push_back(taps_around((margin + pixel + 0.5) * scale, scale, length));
    return all;
}

void blend(const Taps& taps, const uint8_t* from, ptrdiff_t stride, uint8_t* into) {
    int32_t sums[3] = {};
    for (ptrdiff_t tap = 0; tap < std::ssize(taps.weights); ++tap)
        for (int channel = 0; channel < 3; ++channel) sums[channel] += taps.weights[tap] * from[tap * stride + channel];
    for (int channel = 0; channel < 3; ++channel)
        into[channel] = std::clamp((sums[channel] + (1 << (fraction_bits - 1))) >> fraction_bits, 0, 255);
}

}  // namespace

Picture scale_and_crop(const Picture& picture, int scaled, int side) {
    const ptrdiff_t shorter = std::min(picture.width, picture.height);
    const std::vector<Taps> columns = central_taps(picture.width, shorter, scaled, side);
    const std::vector<Taps> rows = central_taps(picture.height, shorter, scaled, side);

    const ptrdiff_t top = rows.front().first;
    Picture narrow(side, rows.back().end() - top, 3);
    for (ptrdiff_t y = 0; y < narrow.height; ++y)
        for (int x = 0; x < side; ++x)
            blend(columns[x], picture.at(columns[x].first, top + y), picture.x_stride, narrow.at(x, y));

    Picture square(side, side, 3);
    for (int y = 0; y < side; ++y)
        for (int x = 0; x < side; ++x)
            blend(rows[y], narrow.at(x, rows[y].first - top), narrow.y_stride, square.at(x, y));
    return square;
}
