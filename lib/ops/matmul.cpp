// Matrix products, and attention, which is two of them around a softmax.
#include "ops/families.hpp"

namespace Mln {
namespace {

/// The last two axes of a tensor, swapped or not, with the axes before them as a batch that broadcasts.
struct Matrices {
    LazyTensor tensor;
    bool adjoint = false;

    Expr element(KernelBuilder& kernel, const Shape& at, const Index& row, const Index& column) const {
        return tensor.broadcast(kernel, replace_tail(at, 2, adjoint ? Shape{column, row} : Shape{row, column}));
    }
};

const Index& rows_of(const Shape& shape, bool adjoint = false) {
    return shape[shape.size() - (adjoint ? 1 : 2)];
}

const Index& columns_of(const Shape& shape, bool adjoint = false) {
    return rows_of(shape, !adjoint);
}

Shape product_shape(Inference& inference, const Shape& left, bool adjoint_left, const Shape& right,
                    bool adjoint_right) {
    inference.require_equal(columns_of(left, adjoint_left), rows_of(right, adjoint_right),
                            fmt::format("the inner extents of {} and {}", text_of(left), text_of(right)));
    const Shape batch = broadcast(inference, replace_tail(left, 2), replace_tail(right, 2));
    return replace_tail(batch, 0, {rows_of(left, adjoint_left), columns_of(right, adjoint_right)});
}

ElementFunction product_of(const Matrices& left, const Matrices& right) {
    return [=, inner = Axis{"k", columns_of(left.tensor.shape, left.adjoint)}](KernelBuilder& kernel, const Shape& at) {
        return kernel.reduce(Op::Add, left.tensor.dtype, {&inner, 1}, [&](const Shape& k) {
            return left.element(kernel, at, rows_of(at), k[0]) * right.element(kernel, at, k[0], columns_of(at));
        });
    };
}

std::vector<std::string> matrix_axes(size_t rank) {
    std::vector<std::string> axes(rank, "b");
    if (rank > 1) axes[rank - 2] = "i";
    axes.back() = "j";
    return axes;
}

Types infer_fully_connected(Inference& inference) {
    const Shape &input = ranked_at_least(inference, 0, 1), &weights = ranked(inference, 1, 2);
    inference.require_equal(
        input.back(), weights[1],
        fmt::format("the last extents of input {} and weights {}", text_of(input), text_of(weights)));
    if (inference.operands.size() > 2)
        inference.require_equal(weights[0], ranked(inference, 2, 1)[0], "the counts of outputs and biases");
    return {{common_float_dtype(inference), replace_tail(input, 1, {weights[0]})}};
}

std::vector<LazyTensor> lower_fully_connected(Lowering& lowering) {
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const LazyTensor weights = lowering.kernel.view("matrix", lowering.operands[1]);
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Axis inner{"k", weights.shape[1]};
        const Expr sum = kernel.reduce(Op::Add, input.dtype, {&inner, 1}, [&](const Shape& k) {
            return input.element(kernel, replace_tail(at, 1, k)) * weights.element(kernel, {at.back(), k[0]});
        });
        return operands.size() > 2 ? sum + operands[2].broadcast(kernel, at) : sum;
    };
    return lowering.result(element, matrix_axes(input.shape.size()));
}

Types infer_batch_matmul(Inference& inference) {
    const Node& node = inference.node;
    return {{common_float_dtype(inference),
             product_shape(inference, ranked_at_least(inference, 0, 2), node.integer("adjoint_left") != 0,
                           ranked_at_least(inference, 1, 2), node.integer("adjoint_right") != 0)}};
}

std::vector<LazyTensor> lower_batch_matmul(Lowering& lowering) {
    const Matrices left{lowering.kernel.view("rows", lowering.operands[0]), lowering.node.integer("adjoint_left") != 0};
    const Matrices right{lowering.kernel.view("matrix", lowering.operands[1]),
                         lowering.node.integer("adjoint_right") != 0};
    return lowering.result(product_of(left, right), matrix_axes(lowering.type().shape.size()));
}

Types infer_attention(Inference& inference) {
    const Shape scores =
        product_shape(inference, ranked_at_least(inference, 0, 2), false, ranked_at_least(inference, 1, 2), true);
    if (inference.operands.size() > 3 && broadcast(inference, scores, inference.operands[3].shape) != scores)
        fail("its mask {} is larger than its scores {}", text_of(inference.operands[3].shape), text_of(scores));
    return {{common_float_dtype(inference),
             product_shape(inference, scores, false, ranked_at_least(inference, 2, 2), false)}};
}

std::vector<LazyTensor> lower_attention(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const LazyTensor query = builder.view("queries", operands[0]), key = builder.view("keys", operands[1]);
    const LazyTensor value = builder.view("values", operands[2]);
    const DType dtype = query.dtype;
    const double given = lowering.node.real("scale");
    const Expr scale = given != 0
                           ? constant(dtype, given)
                           : constant(dtype, 1.0) / compute(Op::Sqrt, {cast(dtype, index_value(query.shape.back()))});

    const auto score = [&, dot = product_of({query}, {key, true})](KernelBuilder& kernel, const Shape& at) {
        const Expr scaled = dot(kernel, at) * scale;
        return operands.size() > 3 ? scaled + operands[3].broadcast(kernel, at) : scaled;
    };
    const Shape shape = replace_tail(lowering.type().shape, 1, {rows_of(key.shape)});
    const LazyTensor scores = builder.stage("score", {dtype, shape, score, false, matrix_axes(shape.size())});
    const Exponentials parts = exponentials(builder, scores, shape.size() - 1);
    const auto element = [=, mix = product_of({parts.values}, {value})](KernelBuilder& kernel, const Shape& at) {
        return mix(kernel, at) / parts.totals.broadcast(kernel, at);
    };
    return lowering.result(element, matrix_axes(shape.size()));
}

}  // namespace

Family matmul_operators() {
    return {
        {Opcode::FullyConnected,
         Category::Contraction,
         {{"input"}, {"weights"}, {"bias", optional_operand}},
         {},
         infer_fully_connected,
         lower_fully_connected},
        {Opcode::BatchMatMul,
         Category::Contraction,
         {{"left"}, {"right"}},
         {{"adjoint_left", int64_t{0}}, {"adjoint_right", int64_t{0}}},
         infer_batch_matmul,
         lower_batch_matmul},
        // A scale of 0 stands for 1 / sqrt(head size).
        {Opcode::Attention,
         Category::Contraction,
         {{"query"}, {"key"}, {"value"}, {"mask", optional_operand}},
         {{"scale", 0.0}},
         infer_attention,
         lower_attention},
    };
}

}  // namespace Mln
