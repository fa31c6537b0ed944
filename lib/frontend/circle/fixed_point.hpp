// The logistic function and tanh as TFLite's integer LSTM computes them, in 16-bit fixed point. They are off by up to a
// dozen steps, and a cell feeds that back, so the true functions would drift away from it.
#pragma once

#include <cstdint>

namespace Mln::Circle {

// The argument has `whole_bits` before the point, and is not negative. The result has 15 bits after the point.

int32_t fixed_logistic(int32_t magnitude, int whole_bits);
int32_t fixed_tanh(int32_t magnitude, int whole_bits);

}  // namespace Mln::Circle
