// The operations that sum over axes: products of matrices, reductions and normalisations.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Mln::Shape axes_of(const Tensor& input, const std::vector<int64_t>& given) {
    Mln::Shape axes(given.begin(), given.end());
    if (given.empty())
        for (int64_t axis = 0; axis < std::ssize(input.shape()); ++axis) axes.emplace_back(axis);
    return axes;
}

Attributes attributes_of(const Tensor& input, const ReductionOptions& options) {
    return {{"axes", axes_of(input, options.axes)}, {"keep_dims", int64_t{options.keep_dims}}};
}

Tensor reduce(Operations& operations, std::string_view kind, Opcode opcode, const Tensor& input,
              const ReductionOptions& options) {
    return Emitter::run(operations, kind, {input}, opcode, attributes_of(input, options));
}

}  // namespace

Tensor Linear::build(Operations& operations, const Tensor& input, const Tensor& weight,
                     const std::optional<Tensor>& bias) {
    return Emitter::run(operations, "linear", with_optional({input, weight}, bias), Opcode::FullyConnected);
}

Tensor MatMul::build(Operations& operations, const Tensor& left, const Tensor& right) {
    return Emitter::run(operations, "matmul", {left, right}, Opcode::BatchMatMul);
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

Tensor ReduceMin::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "reduce_min", Opcode::ReduceMin, input, options);
}

Tensor Product::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "product", Opcode::ReduceProd, input, options);
}

Tensor Any::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "any", Opcode::ReduceAny, input, options);
}

Tensor All::build(Operations& operations, const Tensor& input, const Options& options) {
    return Emitter::run(operations, "all", {input}, [&](Emitter& emit) {
        const Tensor fails = emit.helper(Opcode::LogicalNot, {input});
        return emit.main(Opcode::LogicalNot, {emit.helper(Opcode::ReduceAny, {fails}, attributes_of(input, options))});
    });
}

Tensor Variance::build(Operations& operations, const Tensor& input, const Options& options) {
    return Emitter::run(operations, "variance", {input}, [&](Emitter& emit) {
        const Tensor mean = emit.helper(Opcode::Mean, {input}, attributes_of(input, {options.axes, true}));
        const Tensor squares = emit.helper(Opcode::SquaredDifference, {input, mean});
        const Tensor sum = emit.helper(Opcode::Sum, {squares}, attributes_of(input, {options.axes, options.keep_dims}));
        Index count = 1;
        for (const Index& axis : axes_of(input, options.axes))
            count = count * Access::index_of(input.extent(*axis.constant()));
        const Tensor freedom = emit.value_of(Access::extent_of(max(count - options.correction, 0)));
        return emit.main(Opcode::Div, {sum, emit.cast(freedom, input.dtype())});
    });
}

Tensor ArgMax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "arg_max", {input}, Opcode::ArgMax, {{"axis", axis}});
}

Tensor ArgMin::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "arg_min", {input}, Opcode::ArgMin, {{"axis", axis}});
}

Tensor LogSoftmax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "log_softmax", {input}, Opcode::LogSoftmax, {{"axis", axis}});
}

Tensor Softmax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "softmax", {input}, Opcode::Softmax, {{"axis", axis}});
}

Tensor LayerNorm::build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, double epsilon) {
    return Emitter::run(operations, "layer_norm", with_optional({input, weight}, bias), Opcode::LayerNorm,
                        {{"epsilon", epsilon}});
}

Tensor RMSNorm::build(Operations& operations, const Tensor& input, const Tensor& weight, double epsilon) {
    return Emitter::run(operations, "rms_norm", {input, weight}, Opcode::RmsNorm, {{"epsilon", epsilon}});
}

Tensor L2Normalize::build(Operations& operations, const Tensor& input, double epsilon) {
    return Emitter::run(operations, "l2_normalize", {input}, Opcode::L2Normalization, {{"epsilon", epsilon}});
}

}  // namespace Mln::Sdk::Functional
