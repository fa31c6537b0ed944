// Between codes and real numbers, for the rules of quantised operators.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// real = (code - zero_point) * scale.
struct Quantization {
    Tensor scale, zero_point;

    /// For codes of that rank. A parameter of one element becomes a scalar, and any other vector lies along `axis`.
    Quantization along(int64_t axis, int64_t rank) const;
};

/// The scale at that position, and the zero point after it. If that is left out, it is a 0 of the type `codes`.
Quantization quantization_at(const Call& call, size_t position, DType codes);
/// The parameters that spread the values of the tensor over the codes of u8.
Quantization dynamic_quantization(const Tensor& x);

// The parameters must broadcast to the shape of the first operand.

Tensor dequantize(const Tensor& codes, const Quantization& parameters);
/// Halves go to the even code.
Tensor quantize(const Tensor& x, const Quantization& parameters);

/// The codes of integer sums, where `multiplier` is the sums' scale over that of the codes.
Tensor requantized(const Tensor& sums, const Tensor& multiplier, const Tensor& zero_point);

/// Each byte along the last axis as the codes that it holds, low bits first.
Tensor codes_in(const Tensor& bytes, int64_t bits);

/// The real numbers of the input at that position, which one scale and one zero point follow.
Tensor dequantized_input(const Call& call, size_t position);
/// The codes of a result, by the one scale at that position and the zero point after it.
Tensor quantized_output(const Call& call, const Tensor& x, size_t position, DType codes);

}  // namespace Mln::Onnx
