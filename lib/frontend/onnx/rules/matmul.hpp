// Matrix products as ONNX has them, for the rules of several families.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// With its last two axes swapped. A vector stays as it is.
Tensor adjoint(const Tensor& x);
/// Applies a product of matrices as numpy does: a vector is a row on the left and a column on the right, for the while.
Tensor as_matrices(const Tensor& a, const Tensor& b,
                   const std::function<Tensor(const Tensor&, const Tensor&)>& product);
/// numpy's matmul. Narrow integers give i32.
Tensor matmul(const Tensor& a, const Tensor& b);
/// x + addend, where only the addend may broadcast.
Tensor plus_broadcast(const Tensor& x, const Tensor& addend);

/// Codes of 8 bits. The zero point is one number, or one for each row on the left or each column on the right.
struct Codes {
    Tensor values;
    std::optional<Tensor> zero_point;
};
/// The i32 product of the codes less their zero points.
Tensor integer_matmul(const Codes& a, const Codes& b);
/// That product times `scale`, in the scale's type, plus the bias.
Tensor dequantized_matmul(const Codes& a, const Codes& b, const Tensor& scale, const std::optional<Tensor>& bias);

}  // namespace Mln::Onnx
