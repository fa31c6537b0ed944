// The operations that sum over axes: products of matrices, reductions and normalisations.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor reduce(Operations& operations, std::string_view kind, Opcode opcode, const Tensor& input,
              const ReductionOptions& options) {
    Mln::Shape axes(options.axes.begin(), options.axes.end());
    if (axes.empty())
        for (int64_t axis = 0; axis < std::ssize(input.shape()); ++axis) axes.emplace_back(axis);
    return Emitter::run(operations, kind, {input}, opcode, {{"axes", axes}, {"keep_dims", int64_t{options.keep_dims}}});
}

}  // namespace

Tensor Linear::build(Operations& operations, const Tensor& input, const Tensor& weight,
                     const std::optional<Tensor>& bias) {
    return Emitter::run(operations, "linear", with_optional({input, weight}, bias), Opcode::FullyConnected);
}

Tensor MatMul::build(Operations& operations, const Tensor& left, const Tensor& right) {
    return Emitter::run(operations, "matmul", {left, right}, Opcode::BatchMatMul);
}

Tensor Attention::build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const std::optional<Tensor>& mask, std::optional<double> scale) {
    const Tensors operands = with_optional({query, key, value}, mask);
    return Emitter::run(operations, "attention", operands, [&](Emitter& emit) {
        if (scale == 0.0) fail("the scale cannot be 0; leave it out for 1 / sqrt(D)");
        return emit.main(Opcode::Attention, operands, {{"scale", scale.value_or(0.0)}});
    });
}

Tensor Mean::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "mean", Opcode::Mean, input, options);
}

Tensor Sum::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "sum", Opcode::Sum, input, options);
}

Tensor ReduceMax::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "reduce_max", Opcode::ReduceMax, input, options);
}

Tensor Softmax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "softmax", {input}, Opcode::Softmax, {{"axis", axis}});
}

Tensor LayerNorm::build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, double epsilon) {
    return Emitter::run(operations, "layer_norm", with_optional({input, weight}, bias), Opcode::LayerNorm,
                        {{"epsilon", epsilon}});
}

Tensor L2Normalize::build(Operations& operations, const Tensor& input, double epsilon) {
    return Emitter::run(operations, "l2_normalize", {input}, Opcode::L2Normalization, {{"epsilon", epsilon}});
}

}  // namespace Mln::Sdk::Functional
