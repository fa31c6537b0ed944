#include "frontend/circle/fixed_point.hpp"

#include <algorithm>
#include <cmath>

namespace Mln::Circle {
namespace {

/// As near to 1 as 15 bits after the point can get.
constexpr int32_t one = 32767;

int32_t fixed(double real, int fraction_bits = 15) {
    return static_cast<int32_t>(std::lround(std::ldexp(real, fraction_bits)));
}

int32_t saturated(int32_t x) {
    return std::clamp(x, -one - 1, one);
}

/// Halves go up.
int32_t times(int32_t a, int32_t b) {
    return saturated((a * b + (1 << 14)) >> 15);
}

/// Halves go away from zero.
int32_t halved(int32_t x, int count) {
    return fixed(x, -count);
}

/// From -1/4 up to 0, by its series about -1/8.
int32_t small_exponential(int32_t argument) {
    const int32_t x = argument + fixed(0.125), square = times(x, x), cube = times(square, x);
    const int32_t higher = halved(times(halved(times(square, square), 2) + cube, fixed(1.0 / 3)) + square, 1);
    const int32_t middle = fixed(std::exp(-0.125));
    return saturated(middle + times(middle, x + higher));
}

/// exp(-magnitude): that of the last quarter, times a factor for each bit of what lies before.
int32_t decay(int32_t magnitude, int whole_bits) {
    const int fraction_bits = 15 - whole_bits;
    if (magnitude == 0) return one;
    if (magnitude > 32 << fraction_bits) return 0;
    const int32_t quarter = 1 << (fraction_bits - 2), rest = (-magnitude & (quarter - 1)) - quarter;
    int32_t result = small_exponential(saturated(rest * (1 << whole_bits)));
    for (int exponent = -2; exponent < std::min(whole_bits, 5); ++exponent)
        if ((magnitude + rest) >> (fraction_bits + exponent) & 1)
            result = times(result, fixed(std::exp(-std::ldexp(1, exponent))));
    return result;
}

/// 2 / (1 + x) with 13 bits after the point, by three of Newton's steps.
int32_t twice_reciprocal(int32_t x) {
    const int32_t half = (x + one + 1) / 2;
    int32_t guess = fixed(48.0 / 17, 13) + times(half, fixed(-32.0 / 17, 13));
    for (int step = 0; step < 3; ++step) guess += saturated(4 * times(guess, fixed(1, 13) - times(half, guess)));
    return guess;
}

}  // namespace

int32_t fixed_logistic(int32_t magnitude, int whole_bits) {
    return magnitude == 0 ? fixed(0.5) : saturated(2 * twice_reciprocal(decay(magnitude, whole_bits)));
}

int32_t fixed_tanh(int32_t magnitude, int whole_bits) {
    return magnitude == 0 ? 0 : saturated(4 * (twice_reciprocal(decay(magnitude, whole_bits + 1)) - fixed(1, 13)));
}

}  // namespace Mln::Circle
