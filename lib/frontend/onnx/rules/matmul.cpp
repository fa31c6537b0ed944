// Products of matrices.
#include "frontend/onnx/rules/matmul.hpp"

#include <cmath>

#include "frontend/onnx/rules/common.hpp"

namespace Mln::Onnx {
namespace {

Tensor times(const Tensor& x, double factor) {
    if (factor == 1) return x;
    if (is_float(x.dtype()) || factor == std::trunc(factor)) return x * factor;
    return cast(cast(x, DType::Float64) * factor, x.dtype());
}

/// A product of 16-bit floats may overflow before `alpha` brings it back.
Tensor factor_at(const Call& call, size_t position) {
    return call.real_attribute("alpha", 1) == 1 ? call.input(position) : widened(call.input(position));
}

Tensor gemm(const Call& call) {
    call.ignore({"broadcast"});
    const Tensor given = factor_at(call, 0), a = call.flag("transA") ? adjoint(given) : given, b = factor_at(call, 1);
    if (b.rank() != 2) fail("its B has the shape {}, and is no matrix", text_of(b.shape()));
    const Tensor product = call.flag("transB") ? emit(Opcode::FullyConnected, {a, b}) : matmul(a, b);
    const Tensor scaled = times(product, call.real_attribute("alpha", 1));
    const double beta = call.real_attribute("beta", 1);
    const bool biased = call.optional(2) && beta != 0;
    return cast(biased ? plus_broadcast(scaled, times(factor_at(call, 2), beta)) : scaled, call.input(0).dtype());
}

Tensor fused_gemm(const Call& call) {
    const Tensor x = gemm(call);
    const std::string name = call.text_attribute("activation", "");
    const double alpha = call.real_attribute("activation_alpha", name == "LeakyRelu" ? 0.01 : 0.2);
    return activated(x, name, {alpha, call.real_attribute("activation_beta", 0.5)});
}

Tensor fused_matmul(const Call& call) {
    const auto operand = [&](size_t position, const std::string& letter) {
        const Tensor x = factor_at(call, position);
        const Tensor batched = call.flag("transBatch" + letter) ? move_axis(x, 0, -2) : x;
        return call.flag("trans" + letter) ? adjoint(batched) : batched;
    };
    const Tensor a = operand(0, "A"), b = operand(1, "B");
    return cast(times(matmul(a, b), call.real_attribute("alpha", 1)), call.input(0).dtype());
}

Tensor grouped_matmul(const Call& call) {
    const Tensor input = call.input(0), given = call.input(1), groups = call.input(2);
    if (input.rank() != 2 || given.rank() != 3 || groups.rank() != 2) fail("its inputs need 2, 3 and 2 axes");
    call.builder().require_equal(input.extent(0), groups.extent(0), "the counts of rows and of rows of group indices");
    const Tensor weights = call.flag("transB") ? given : adjoint(given);
    const Index &count = weights.extent(0), &width = weights.extent(1);

    const auto by_selected_groups = [&] {
        return squeeze(matmul(gather(weights, groups), unsqueeze(input, {1, 3})), {3});
    };
    const auto by_all_groups = [&] {
        const Tensor all = emit(Opcode::FullyConnected, {input, reshape(weights, {count * width, weights.extent(2)})});
        return emit(Opcode::Gather, {reshape(all, {input.extent(0), count, width}), groups},
                    {{"axis", int64_t{1}}, {"batch_dims", int64_t{1}}});
    };
    // Each selection copies a matrix, which pays only while there are fewer of them than groups.
    const Tensor product =
        call.builder().ranges().proves_at_most(groups.size(), count) ? by_selected_groups() : by_all_groups();
    const std::optional<Tensor> bias = call.optional(3);
    return bias ? plus_broadcast(product, gather(*bias, groups)) : product;
}

}  // namespace

Tensor adjoint(const Tensor& x) {
    return x.rank() < 2 ? x : move_axis(x, -1, -2);
}

Tensor as_matrices(const Tensor& a, const Tensor& b,
                   const std::function<Tensor(const Tensor&, const Tensor&)>& product) {
    if (a.rank() == 0 || b.rank() == 0) fail("it cannot multiply a scalar as a matrix");
    Integers added;
    if (a.rank() == 1) added.push_back(-2);
    if (b.rank() == 1) added.push_back(-1);
    const Tensor left = a.rank() == 1 ? unsqueeze(a, {0}) : a, right = b.rank() == 1 ? unsqueeze(b, {1}) : b;
    return squeeze(product(left, right), added);
}

Tensor matmul(const Tensor& a, const Tensor& b) {
    return as_matrices(a, b, [](const Tensor& left, const Tensor& right) {
        // Passes fold a scale and a bias into FULLY_CONNECTED.
        if (right.rank() == 2 && right.builder().ignores_data(right))
            return emit(Opcode::FullyConnected, {left, adjoint(right)});
        return emit(Opcode::BatchMatMul, {left, right});
    });
}

Tensor plus_broadcast(const Tensor& x, const Tensor& addend) {
    const Tensor sum = x + addend;
    if (sum.rank() > x.rank()) fail("its bias {} has more axes than {}", text_of(addend.shape()), text_of(x.shape()));
    for (int64_t axis = 0; axis < x.rank(); ++axis)
        x.builder().require_equal(sum.extent(axis), x.extent(axis), "the extents of its bias and of its result");
    return sum;
}

Rules matmul_rules() {
    return {
        {"MatMul", 1, [](const Call& call) { return matmul(call.input(0), call.input(1)); }},
        {"Gemm", 1, gemm},
        {"GroupedMatMul", 29, grouped_matmul},
        {"com.microsoft.FusedMatMul", 1, fused_matmul},
        {"com.microsoft.FusedGemm", 1, fused_gemm,
         "The activation must be Relu, LeakyRelu, Tanh, Sigmoid or HardSigmoid."},
    };
}

}  // namespace Mln::Onnx
