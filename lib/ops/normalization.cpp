// Operators that scale each element by statistics of its row. The statistics are stages of their own.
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

Types infer_row_norm(Inference& inference) {
    const Shape& shape = ranked_at_least(inference, 0, 1);
    for (size_t operand = 1; operand < inference.operands.size(); ++operand)
        inference.require_equal(shape.back(), ranked(inference, operand, 1)[0],
                                "the lengths of a row and of scale or bias");
    return {{common_float_dtype(inference), shape}};
}

std::vector<LazyTensor> lower_layer_norm(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const LazyTensor input = builder.view("rows", lowering.operands[0]);
    const size_t last = input.shape.size() - 1;
    const Expr count = cast(input.dtype, index_value(input.shape[last]));
    const Expr epsilon = constant(input.dtype, lowering.node.real("epsilon"));

    const LazyTensor mean = builder.stage("mean", mapped(along(builder, Op::Add, input, last, input.element),
                                                         [=](const Expr& sum) { return sum / count; }));
    const auto centred = [=](KernelBuilder& kernel, const Shape& at) {
        return input.element(kernel, at) - mean.broadcast(kernel, at);
    };
    const LazyTensor gain =
        builder.stage("gain", mapped(along(builder, Op::Add, input, last, squared(centred)), [=](const Expr& sum) {
                          return constant(sum.dtype, 1.0) / compute(Op::Sqrt, {sum / count + epsilon});
                      }));
    return lowering.result([=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Expr scaled = centred(kernel, at) * gain.broadcast(kernel, at) * operands[1].broadcast(kernel, at);
        return operands.size() > 2 ? scaled + operands[2].broadcast(kernel, at) : scaled;
    });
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

}  // namespace

Exponentials exponentials(KernelBuilder& kernel, const LazyTensor& view, size_t axis) {
    const LazyTensor peak = kernel.stage("peak", along(kernel, Op::Max, view, axis, view.element));
    const auto element = [=](KernelBuilder& builder, const Shape& at) {
        return compute(Op::Exp, {view.element(builder, at) - peak.broadcast(builder, at)});
    };
    const LazyTensor values = kernel.stage("exponential", {view.dtype, view.shape, element, false, view.axes});
    return {values, kernel.stage("total", along(kernel, Op::Add, values, axis, values.element))};
}

Family normalization_operators() {
    return {
        {Opcode::Softmax, Category::Reduction, {{"input"}}, {{"axis", int64_t{-1}}}, infer_softmax, lower_softmax},
        {Opcode::LayerNorm,
         Category::Reduction,
         {{"input"}, {"scale"}, {"bias", optional_operand}},
         {{"epsilon", 1e-5}},
         infer_row_norm,
         lower_layer_norm},
        {Opcode::L2Normalization,
         Category::Reduction,
         {{"input"}},
         {{"epsilon", 1e-12}},
         infer_row_norm,
         lower_l2_normalization},
    };
}

}  // namespace Mln
