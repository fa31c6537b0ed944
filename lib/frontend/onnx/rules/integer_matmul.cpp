// Products of matrices of 8-bit codes, summed in integers.
#include <algorithm>

#include "frontend/onnx/rules/matmul.hpp"
#include "frontend/onnx/rules/quantization.hpp"

namespace Mln::Onnx {
namespace {

// A scale or a zero point, in a shape that broadcasts over its matrices and over their product.

Tensor per_column(const Tensor& parameter) {
    return parameter.size() == 1 ? reshape(parameter, {}) : parameter;
}

Tensor per_row(const Tensor& parameter) {
    return parameter.rank() == 1 && parameter.size() != 1 ? unsqueeze(parameter, {1}) : per_column(parameter);
}

bool is_zero(const std::optional<Tensor>& zero_point) {
    if (!zero_point) return true;
    const std::optional<Shape> known = zero_point->builder().known_integers(*zero_point);
    return known && std::ranges::all_of(*known, [](const Index& each) { return each == 0; });
}

Codes codes_at(const Call& call, size_t values, size_t zero_point) {
    return {call.input(values), call.optional(zero_point)};
}

Tensor real_input(const Call& call, size_t position) {
    return cast(call.input(position), DType::Float32);
}

Tensor qlinear_matmul(const Call& call) {
    const Tensor multiplier =
        per_row(real_input(call, 1)) * per_column(real_input(call, 4)) / per_column(real_input(call, 6));
    return as_matrices(call.input(0), call.input(3), [&](const Tensor& a, const Tensor& b) {
        return requantized(integer_matmul({a, call.input(2)}, {b, call.input(5)}), multiplier,
                           per_column(call.input(7)));
    });
}

Tensor quantized_gemm(const Call& call) {
    Codes a = codes_at(call, 0, 2), b = codes_at(call, 3, 5);
    if (call.flag("transA")) a.values = adjoint(a.values);
    if (call.flag("transB")) b.values = adjoint(b.values);
    Tensor sums = integer_matmul(a, b);
    if (const std::optional<Tensor> bias = call.optional(6)) sums = plus_broadcast(sums, *bias);
    const Tensor scale = per_column(call.input(1)) * call.real_attribute("alpha", 1) * per_column(call.input(4));
    if (!call.optional(7)) return cast(sums, scale.dtype()) * scale;
    return requantized(sums, scale / per_column(call.input(7)), per_column(call.input(8)));
}

Tensor matmul_integer_to_float(const Call& call) {
    const Tensor scale = per_column(call.input(2)) * per_column(call.input(3));
    return dequantized_matmul(codes_at(call, 0, 4), codes_at(call, 1, 5), scale, call.optional(6));
}

Tensor dynamic_quantize_matmul(const Call& call) {
    const auto [scale, zero_point] = dynamic_quantization(call.input(0));
    const Tensor codes = quantize(call.input(0), {scale, zero_point});
    return dequantized_matmul({codes, zero_point}, codes_at(call, 1, 3), scale * per_column(call.input(2)),
                              call.optional(4));
}

}  // namespace

Tensor integer_matmul(const Codes& a, const Codes& b) {
    for (const DType dtype : {a.values.dtype(), b.values.dtype()})
        if (dtype != DType::Int8 && dtype != DType::UInt8) fail("it needs codes of i8 or u8, not {}", name_of(dtype));
    return as_matrices(a.values, b.values, [&](Tensor left, const Tensor& right) {
        if (!is_zero(a.zero_point))
            left = plus_broadcast(cast(left, DType::Int16), -cast(per_row(*a.zero_point), DType::Int16));
        const Tensor sums = matmul(left, right);
        if (is_zero(b.zero_point)) return sums;
        // left * (right - z) is left * right - sum(left) * z, which leaves weights in their 8 bits.
        const Tensor row_sums = reduce(Opcode::Sum, cast(left, DType::Int32), {-1});
        return sums - row_sums * cast(per_column(*b.zero_point), DType::Int32);
    });
}

Tensor dequantized_matmul(const Codes& a, const Codes& b, const Tensor& scale, const std::optional<Tensor>& bias) {
    // The sums may be beyond what f16 holds.
    const Tensor product = cast(integer_matmul(a, b), DType::Float32) * cast(scale, DType::Float32);
    return cast(bias ? plus_broadcast(product, cast(*bias, DType::Float32)) : product, scale.dtype());
}

Rules integer_matmul_rules() {
    return {
        {"MatMulInteger", 10,
         [](const Call& call) { return integer_matmul(codes_at(call, 0, 2), codes_at(call, 1, 3)); }},
        {"QLinearMatMul", 10, qlinear_matmul},
        {"com.microsoft.QGemm", 1, quantized_gemm},
        {"com.microsoft.MatMulIntegerToFloat", 1, matmul_integer_to_float},
        {"com.microsoft.DynamicQuantizeMatMul", 1, dynamic_quantize_matmul},
    };
}

}  // namespace Mln::Onnx
