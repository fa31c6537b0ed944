// Functions of quantised tensors, by tables that are worked out on import.
#pragma once

#include "frontend/circle/quantized.hpp"

namespace Mln::Circle {

using RealFunction = std::function<double(double)>;

/// The codes of function(x), from a table with an entry for each code.
Tensor look_up_each(const Quantized& x, const Coding& result, const RealFunction& function, const std::string& key);
/// The same, but for codes of 16 bits it interpolates in a short table, as TFLite does.
Tensor look_up(const Quantized& x, const Coding& result, const RealFunction& function, const std::string& key);

/// The logistic function and tanh of 16-bit codes, in steps of 2^-15, as i32. TFLite has one finer table for both.
Tensor logistic_steps(const Quantized& x, const std::string& key);
Tensor tanh_steps(const Quantized& x, const std::string& key);

/// A positive integer as about mantissa * 2^(exponent - 16), with the mantissa from 2^16 to 2^17. Both are i32.
struct Normalized {
    explicit Normalized(const Tensor& positive);

    /// function(mantissa / 2^16) in steps of 2^-15, as i32. It must stay between -1 and 1.
    Tensor apply(const RealFunction& function, const std::string& key) const;

    Tensor exponent, mantissa;
};

/// x / sqrt(positive) * 2^shift, as i32.
Tensor divide_by_root(const Tensor& x, const Tensor& positive, int shift, const std::string& key);

}  // namespace Mln::Circle
