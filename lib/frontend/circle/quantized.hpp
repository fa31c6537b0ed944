// Arithmetic on the integer codes of quantised tensors, with the roundings of TFLite's reference kernels.
#pragma once

#include "frontend/circle/file.hpp"

namespace Mln::Circle {

/// real = scale * (code - zero_point), for a whole tensor of 8 or 16 bits.
struct Coding {
    /// The type is the file's, since it matters to the last bit whether a product of scales is rounded to it.
    float scale = 1;
    int64_t zero_point = 0;
    DType dtype = DType::Int8;

    /// Throws Error if the tensor is not of that kind.
    static Coding of(const TensorEntry& tensor);

    int64_t least() const { return is_signed(dtype) ? -most() - 1 : 0; }
    int64_t most() const { return (int64_t{1} << (bits_of(dtype) - is_signed(dtype))) - 1; }
    double real(int64_t code) const { return double{scale} * static_cast<double>(code - zero_point); }
    /// The nearest code. NaN counts as 0.
    int64_t code(double real) const;

    bool operator==(const Coding&) const = default;
};

struct Quantized {
    Tensor codes;
    Coding coding;

    /// The codes less the zero point, as i32.
    Tensor steps() const;
    /// The same in the narrowest type that holds them, for a contraction.
    Tensor narrow_steps() const;
};

/// What an operator applies to its result.
enum class Activation : int8_t { None, Relu, ReluN1To1, Relu6, Tanh };

/// Of floats, or of integers that are not quantised.
Tensor activate(const Tensor& x, Activation activation);

/// A factor in fixed point: fraction * 2^(shift - 31).
struct Multiplier {
    int64_t fraction = 0, shift = 0;

    static Multiplier of(double factor);
};

// These take i32 or i64, and give i32.

Tensor rescale(const Tensor& x, Multiplier multiplier);
Tensor rescale(const Tensor& x, double factor);
/// With one factor, or one for each position along the last axis. `name` is that of their table.
Tensor rescale(const Tensor& x, const std::vector<double>& factors, const std::string& name);

/// Adds the zero point to a count of steps, and saturates to the codes that the activation leaves.
Tensor to_codes(const Tensor& steps, const Coding& coding, Activation activation = Activation::None);
Tensor to_codes(const Tensor& steps, const Coding& coding, double least, double most);
Tensor requantize(const Quantized& x, const Coding& coding, Activation activation = Activation::None);

Tensor quantize(const Tensor& real, const QuantParam& param, DType dtype, const std::string& name);
Tensor dequantize(const Tensor& codes, const QuantParam& param, const std::string& name);
/// The codes less their zero points, in the narrowest type that holds them.
Tensor centered(const Tensor& codes, const QuantParam& param, const std::string& name);

/// Halves go away from zero. The divisor must be positive.
Tensor rounded_quotient(const Tensor& x, const Operand& divisor);
Tensor shift_left(const Operand& x, const Operand& count);
Tensor shift_right(const Operand& x, const Operand& count);

}  // namespace Mln::Circle
