// Operators that scale each element by statistics of its row. The statistics are stages of their own.
#include <algorithm>

#include "ops/families.hpp"

namespace Mln {
namespace {

/// The same tensor with `formula` applied to each element.
LazyTensor mapped(LazyTensor tensor, const std::function<Expr(Expr)>& formula) {
    tensor.element = [inner = tensor.element, formula](KernelBuilder& kernel, const Shape& at) {
        return formula(inner(kernel, at));
    };
    return tensor;
}

LazyTensor exponential(const LazyTensor& tensor) {
    return mapped(tensor, [](const Expr& x) { return compute(Op::Exp, {x}); });
}

/// `subtrahend` broadcasts.
LazyTensor difference(LazyTensor tensor, const LazyTensor& subtrahend) {
    tensor.element = [inner = tensor.element, subtrahend](KernelBuilder& kernel, const Shape& at) {
        return inner(kernel, at) - subtrahend.broadcast(kernel, at);
    };
    return tensor;
}

ElementFunction squared(const ElementFunction& element) {
    return [element](KernelBuilder& kernel, const Shape& at) {
        const Expr x = kernel.let("x", element(kernel, at));
        return x * x;
    };
}

Types infer_softmax(Inference& inference) {
    axis_of(inference.node.integer("axis"), inference.operands[0].shape.size());
    return {{common_float_dtype(inference), inference.operands[0].shape}};
}

std::vector<LazyTensor> lower_softmax(Lowering& lowering) {
    const LazyTensor input = lowering.kernel.view("logits", lowering.operands[0]);
    const Exponentials parts =
        exponentials(lowering.kernel, input, axis_of(lowering.node.integer("axis"), input.shape.size()));
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        return parts.values.element(kernel, at) / parts.totals.broadcast(kernel, at);
    });
}

std::vector<LazyTensor> lower_log_softmax(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const LazyTensor input = builder.view("logits", lowering.operands[0]);
    const size_t axis = axis_of(lowering.node.integer("axis"), input.shape.size());
    const LazyTensor peak = builder.stage("peak", along(builder, Op::Max, input, axis, input.element));
    const LazyTensor shifted = difference(input, peak);
    const LazyTensor logarithm =
        builder.stage("logarithm", mapped(along(builder, Op::Add, input, axis, exponential(shifted).element),
                                          [](const Expr& total) { return compute(Op::Log, {total}); }));
    return lowering.result(difference(shifted, logarithm).element);
}

/// Scale and bias have one entry, or one for each position along the axis.
Types infer_norm(Inference& inference, size_t axis) {
    const Shape& shape = inference.operands[0].shape;
    for (size_t operand = 1; operand < inference.operands.size(); ++operand)
        if (const Index& length = ranked(inference, operand, 1)[0]; length != 1)
            inference.require_equal(shape[axis], length, "the lengths of a row and of scale or bias");
    return {{common_float_dtype(inference), shape}};
}

Types infer_row_norm(Inference& inference) {
    return infer_norm(inference, ranked_at_least(inference, 0, 1).size() - 1);
}

Types infer_instance_norm(Inference& inference) {
    const size_t axis = axis_of(inference.node.integer("axis"), ranked_at_least(inference, 0, 3).size());
    if (axis == 0) fail("its channels cannot be on the axis of the batch");
    return infer_norm(inference, axis);
}

/// The means of `term` over some axes of the tensor, which keep an extent of 1.
LazyTensor means(KernelBuilder& kernel, LazyTensor tensor, const std::vector<size_t>& axes,
                 const ElementFunction& term) {
    Index count = 1;
    tensor.element = term;
    for (const size_t axis : axes) {
        if (axis != axes.front()) tensor = kernel.stage("subtotal", tensor);
        count = count * tensor.shape[axis];
        tensor = along(kernel, Op::Add, tensor, axis, tensor.element);
    }
    return mapped(tensor, [=](const Expr& sum) { return sum / cast(sum.dtype, index_value(count)); });
}

/// The input divided by its root mean square over `axes`, then scaled and shifted along `channel`.
std::vector<LazyTensor> rescaled(Lowering& lowering, const LazyTensor& input, const std::vector<size_t>& axes,
                                 size_t channel) {
    const Expr epsilon = constant(input.dtype, lowering.node.real("epsilon"));
    const LazyTensor squares = means(lowering.kernel, input, axes, squared(input.element));
    const LazyTensor gain =
        lowering.kernel.stage("gain", mapped(squares, [=](const Expr& square) {
                                  return constant(square.dtype, 1.0) / compute(Op::Sqrt, {square + epsilon});
                              }));
    return lowering.result([=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Expr scaled =
            input.element(kernel, at) * gain.broadcast(kernel, at) * operands[1].broadcast(kernel, {at[channel]});
        return operands.size() > 2 ? scaled + operands[2].broadcast(kernel, {at[channel]}) : scaled;
    });
}

std::vector<LazyTensor> standardized(Lowering& lowering, const std::vector<size_t>& axes, size_t channel) {
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const LazyTensor mean = lowering.kernel.stage("mean", means(lowering.kernel, input, axes, input.element));
    return rescaled(lowering, difference(input, mean), axes, channel);
}

std::vector<LazyTensor> lower_layer_norm(Lowering& lowering) {
    const size_t last = lowering.type().shape.size() - 1;
    return standardized(lowering, {last}, last);
}

std::vector<LazyTensor> lower_rms_norm(Lowering& lowering) {
    const size_t last = lowering.type().shape.size() - 1;
    return rescaled(lowering, lowering.kernel.view("rows", lowering.operands[0]), {last}, last);
}

std::vector<LazyTensor> lower_instance_norm(Lowering& lowering) {
    const size_t rank = lowering.type().shape.size(), channel = axis_of(lowering.node.integer("axis"), rank);
    std::vector<size_t> positions;
    for (size_t axis = 1; axis < rank; ++axis)
        if (axis != channel) positions.push_back(axis);
    return standardized(lowering, positions, channel);
}

std::vector<LazyTensor> lower_l2_normalization(Lowering& lowering) {
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const Expr epsilon = constant(input.dtype, lowering.node.real("epsilon"));
    const LazyTensor squares = along(lowering.kernel, Op::Add, input, input.shape.size() - 1, squared(input.element));
    const LazyTensor length = lowering.kernel.stage("length", mapped(squares, [=](const Expr& sum) {
                                                        return compute(Op::Max, {compute(Op::Sqrt, {sum}), epsilon});
                                                    }));
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        return input.element(kernel, at) / length.broadcast(kernel, at);
    });
}

Types infer_local_response(Inference& inference) {
    if (inference.node.integer("before") < 0 || inference.node.integer("after") < 0)
        fail("before and after count channels, and cannot be negative");
    return infer_row_norm(inference);
}

std::vector<LazyTensor> lower_local_response(Lowering& lowering) {
    const Node& node = lowering.node;
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const DType dtype = input.dtype;
    const Index channels = input.shape.back();
    const int64_t reach = lowering.kernel.most(channels);
    const int64_t before = std::min(node.integer("before"), reach), after = std::min(node.integer("after"), reach);
    const auto square = [=](KernelBuilder& kernel, const Shape& at) {
        const Index channel = at.back() - before;
        const auto value = [&] { return input.element(kernel, replace_tail(at, 1, {channel})); };
        const Expr x = kernel.let("x", kernel.inside({channel}, {channels}, value, constant(dtype, 0.0)));
        return x * x;
    };
    const LazyTensor squares =
        lowering.kernel.stage("square", {dtype, replace_tail(input.shape, 1, {channels + before + after}), square});
    const Expr bias = constant(dtype, node.real("bias")), alpha = constant(dtype, node.real("alpha"));
    const Expr exponent = constant(dtype, -node.real("beta"));
    return lowering.result([=, window = Axis{"r", before + 1 + after}](KernelBuilder& kernel, const Shape& at) {
        const Expr sum = kernel.reduce(Op::Add, dtype, {&window, 1}, [&](const Shape& step) {
            return squares.element(kernel, replace_tail(at, 1, {at.back() + step[0]}));
        });
        return input.element(kernel, at) * compute(Op::Pow, {bias + alpha * sum, exponent});
    });
}

}  // namespace

Exponentials exponentials(KernelBuilder& kernel, const LazyTensor& view, size_t axis) {
    const LazyTensor peak = kernel.stage("peak", along(kernel, Op::Max, view, axis, view.element));
    const LazyTensor values = kernel.stage("exponential", exponential(difference(view, peak)));
    return {values, kernel.stage("total", along(kernel, Op::Add, values, axis, values.element))};
}

Family normalization_operators() {
    return {
        {Opcode::Softmax, Category::Reduction, {{"input"}}, {{"axis", int64_t{-1}}}, infer_softmax, lower_softmax},
        {Opcode::LogSoftmax,
         Category::Reduction,
         {{"input"}},
         {{"axis", int64_t{-1}}},
         infer_softmax,
         lower_log_softmax},
        {Opcode::LayerNorm,
         Category::Reduction,
         {{"input"}, {"scale"}, {"bias", optional_operand}},
         {{"epsilon", 1e-5}},
         infer_row_norm,
         lower_layer_norm},
        {Opcode::RmsNorm,
         Category::Reduction,
         {{"input"}, {"scale"}},
         {{"epsilon", 1e-5}},
         infer_row_norm,
         lower_rms_norm},
        // Each channel of each sample is normalised over the other axes. `axis` is that of the channels.
        {Opcode::InstanceNorm,
         Category::Reduction,
         {{"input"}, {"scale"}, {"bias", optional_operand}},
         {{"epsilon", 1e-5}, {"axis", int64_t{-1}}},
         infer_instance_norm,
         lower_instance_norm},
        // x / (bias + alpha * s) ^ beta, where s sums the squares of x and of its neighbours along the last axis.
        {Opcode::LocalResponseNormalization,
         Category::Reduction,
         {{"input"}},
         {{"before", int64_t{0}, required},
          {"after", int64_t{0}, required},
          {"bias", 1.0},
          {"alpha", 1.0},
          {"beta", 0.5}},
         infer_local_response,
         lower_local_response},
        {Opcode::L2Normalization,
         Category::Reduction,
         {{"input"}},
         {{"epsilon", 1e-12}},
         infer_row_norm,
         lower_l2_normalization},
    };
}

}  // namespace Mln
