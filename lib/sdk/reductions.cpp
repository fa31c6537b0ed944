// The operations that sum over axes: products of matrices, and reductions.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Mln::Shape axes_of(const Tensor& input, const std::vector<int64_t>& given) {
    return given.empty() ? axes_in_order(input) : Mln::Shape(given.begin(), given.end());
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
    return Emitter::run(operations, "matmul", {left, right}, [&](Emitter& emit) {
        // A vector is a matrix of one row on the left, and of one column on the right. The result lacks that axis.
        const bool is_row = left.shape().size() == 1, is_column = right.shape().size() == 1;
        const Tensor product =
            emit.main(Opcode::BatchMatMul, {is_row ? emit.reshape(left, {1, left.extent(0)}) : left,
                                            is_column ? emit.reshape(right, {right.extent(0), 1}) : right});
        Shape shape = product.shape();
        if (is_row) shape.erase(shape.end() - 2);
        if (is_column) shape.pop_back();
        return is_row || is_column ? emit.reshape(product, shape) : product;
    });
}

Tensor Mean::build(Operations& operations, const Tensor& input, const Options& options) {
    return reduce(operations, "mean", Opcode::Mean, input, options);
}

Tensor Sum::build(Operations& operations, const Tensor& input, const Options& options) {
    return Emitter::run(operations, "sum", {input}, [&](Emitter& emit) {
        const Tensor terms = input.dtype() == DType::Bool ? emit.cast(input, DType::Int64) : input;
        return emit.main(Opcode::Sum, {terms}, attributes_of(input, options));
    });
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

}  // namespace Mln::Sdk::Functional
