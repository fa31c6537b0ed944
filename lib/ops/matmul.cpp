// Matrix products, and attention, which is two of them around a softmax.
#include <limits>

#include "ops/blocked_attention.hpp"
#include "ops/families.hpp"
#include "ops/online_attention.hpp"
#include "ops/paired_product.hpp"
#include "ops/streamed_attention.hpp"
#include "ops/tiles.hpp"
#include "ops/wide_result.hpp"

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

ElementFunction product_of(DType dtype, const Matrices& left, const Matrices& right) {
    return [=, inner = Axis{"k", columns_of(left.tensor.shape, left.adjoint)}](KernelBuilder& kernel, const Shape& at) {
        return kernel.reduce(Op::Add, dtype, {&inner, 1}, [&](const Shape& k) {
            return cast(dtype, left.element(kernel, at, rows_of(at), k[0])) *
                   cast(dtype, right.element(kernel, at, k[0], columns_of(at)));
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
    if (is_paired(inference.node)) return infer_paired_product(inference);
    if (inference.operands.size() > 3) fail("it takes more than three operands only if it is paired");
    const Shape &input = ranked_at_least(inference, 0, 1), &weights = ranked(inference, 1, 2);
    inference.require_equal(
        input.back(), weights[1],
        fmt::format("the last extents of input {} and weights {}", text_of(input), text_of(weights)));
    if (inference.operands.size() > 2)
        inference.require_equal(weights[0], ranked(inference, 2, 1)[0], "the counts of outputs and biases");
    return {{accumulator_dtype(inference), replace_tail(input, 1, {weights[0]})}};
}

std::vector<LazyTensor> lower_fully_connected(Lowering& lowering) {
    if (is_paired(lowering.node)) return lower_paired_product(lowering);
    const LazyTensor input = lowering.kernel.view("rows", lowering.operands[0]);
    const LazyTensor weights = lowering.kernel.view("matrix", lowering.operands[1]);
    const DType dtype = lowering.type().dtype;
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Axis inner{"k", weights.shape[1]};
        const Expr sum = kernel.reduce(Op::Add, dtype, {&inner, 1}, [&](const Shape& k) {
            return cast(dtype, input.element(kernel, replace_tail(at, 1, k))) *
                   cast(dtype, weights.element(kernel, {at.back(), k[0]}));
        });
        return operands.size() > 2 ? sum + cast(dtype, operands[2].broadcast(kernel, at)) : sum;
    };
    return lowering.result(element, matrix_axes(input.shape.size()));
}

Types infer_batch_matmul(Inference& inference) {
    const Node& node = inference.node;
    return {{accumulator_dtype(inference),
             product_shape(inference, ranked_at_least(inference, 0, 2), node.integer("adjoint_left") != 0,
                           ranked_at_least(inference, 1, 2), node.integer("adjoint_right") != 0)}};
}

std::vector<LazyTensor> lower_batch_matmul(Lowering& lowering) {
    const Matrices left{lowering.kernel.view("rows", lowering.operands[0]), lowering.node.integer("adjoint_left") != 0};
    const Matrices right{lowering.kernel.view("matrix", lowering.operands[1]),
                         lowering.node.integer("adjoint_right") != 0};
    return lowering.result(product_of(lowering.type().dtype, left, right), matrix_axes(lowering.type().shape.size()));
}

void check_attention_lowering(const Inference& inference) {
    const Node& node = inference.node;
    const bool online = node.integer("online") != 0, streamed = node.integer("streamed") != 0;
    const bool blocked = node.integer("blocked") != 0;
    const std::string_view name = online ? "online" : streamed ? "streamed" : "blocked";
    for (const TensorType& operand : std::span(inference.operands).first(online || streamed || blocked ? 3 : 0))
        if (!operand.shape.empty() && operand.shape.back().constant().value_or(0) < 1)
            fail("{}, it needs heads of a constant size above 0, not {}", name, operand.shape.back());
    const bool is_only_causal = !node.extents("causal").empty() && node.operands.size() == 3 &&
                                node.real("softcap") <= 0 && node.integer("zero_masked_rows") == 0;
    if (streamed && (online || !is_only_causal))
        fail("streamed, it must be causal, without a mask, softcap, zero_masked_rows or online");
    if (streamed && node.integer("zero_nan_rows") != 0) fail("streamed, it cannot have zero_nan_rows");
    if (blocked && inference.operands[0].dtype == DType::Float64) fail("blocked, it cannot compute f64");
    if (blocked && (online || streamed)) fail("blocked, it cannot be online or streamed too");
}

DType attention_dtype(Inference numbers) {
    const auto is_bool = [](const TensorType& mask) { return mask.dtype == DType::Bool; };
    std::vector<TensorType>& operands = numbers.operands;
    operands.erase(std::remove_if(operands.begin() + 3, operands.end(), is_bool), operands.end());
    return has_wide_result(numbers.node) ? wide_result_dtype(numbers, 3) : common_float_dtype(numbers);
}

Types infer_attention(Inference& inference) {
    const Shape scores =
        product_shape(inference, ranked_at_least(inference, 0, 2), false, ranked_at_least(inference, 1, 2), true);
    for (const TensorType& mask : std::span(inference.operands).subspan(3))
        if (broadcast(inference, scores, mask.shape) != scores)
            fail("its mask {} is larger than its scores {}", text_of(mask.shape), text_of(scores));
    if (shape_attribute(inference, "causal").size() > 1) fail("causal takes one offset, or none");
    check_attention_lowering(inference);
    return {
        {attention_dtype(inference), product_shape(inference, scores, false, ranked_at_least(inference, 2, 2), false)}};
}

Expr score_scale(const Lowering& lowering) {
    const DType dtype = lowering.type().dtype;
    if (const double given = lowering.node.real("scale"); given != 0) return constant(dtype, given);
    return constant(dtype, 1.0) / compute(Op::Sqrt, {cast(dtype, index_value(lowering.operands[0].shape.back()))});
}

/// The softcap and the masks, for a product that is scaled already.
ScoreRule masking_rule(const Lowering& lowering) {
    const DType dtype = lowering.type().dtype;
    const double cap = lowering.node.real("softcap"), fill = lowering.node.real("fill");
    return [=, operands = lowering.operands](KernelBuilder& kernel, Expr score, const Shape& at) {
        if (cap > 0) score = compute(Op::Tanh, {score / constant(dtype, cap)}) * constant(dtype, cap);
        for (const LazyTensor& mask : std::span(operands).subspan(3)) {
            const Expr element = mask.broadcast(kernel, at);
            score = mask.dtype == DType::Bool ? select(element, score, constant(dtype, fill))
                                              : score + cast(dtype, element);
        }
        return score;
    };
}

ScoreRule score_rule(const Lowering& lowering) {
    return [scale = score_scale(lowering), masked = masking_rule(lowering), causal = lowering.node.extents("causal")](
               KernelBuilder& kernel, const Expr& product, const Shape& at) {
        const Expr score = masked(kernel, product * scale, at);
        return causal.empty() ? score : guard({rows_of(at) + causal[0] - columns_of(at)}, score, lowest(score.dtype));
    };
}

/// What the softmax is taken of.
LazyTensor scores_of(const Lowering& lowering, const LazyTensor& query, const LazyTensor& key) {
    const DType dtype = lowering.type().dtype;
    const auto element = [dot = product_of(dtype, {query}, {key, true}), score = score_rule(lowering)](
                             KernelBuilder& kernel, const Shape& at) { return score(kernel, dot(kernel, at), at); };
    const Shape shape = replace_tail(lowering.type().shape, 1, {rows_of(key.shape)});
    return {dtype, shape, element, false, matrix_axes(shape.size())};
}

/// As `exponentials`, but a row that is all -inf has values of 0 and a total of 1.
Exponentials exponentials_or_zeros(KernelBuilder& builder, const LazyTensor& scores) {
    const size_t last = scores.shape.size() - 1;
    const auto replaced = [&](LazyTensor row, const Expr& unwanted, double other) {
        row.element = [=, inner = row.element](KernelBuilder& kernel, const Shape& at) {
            const Expr value = inner(kernel, at);
            return select(equal(value, unwanted), constant(value.dtype, other), value);
        };
        return row;
    };
    const LazyTensor peak =
        builder.stage("peak", replaced(along(builder, Op::Max, scores, last, scores.element), lowest(scores.dtype), 0));
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        return compute(Op::Exp, {scores.element(kernel, at) - peak.broadcast(kernel, at)});
    };
    const LazyTensor values = builder.stage("exponential", {scores.dtype, scores.shape, element, false, scores.axes});
    const LazyTensor totals = along(builder, Op::Add, values, last, values.element);
    return {values, builder.stage("total", replaced(totals, constant(scores.dtype, 0.0), 1))};
}

/// As `exponentials`, but a row that has a NaN has values of 0 and an infinite total.
Exponentials exponentials_without_nan(KernelBuilder& builder, const Node& node, const LazyTensor& scores) {
    const auto mapped = [&](const std::string& name, LazyTensor tensor, Expr (*formula)(const Node&, const Expr&)) {
        tensor.element = [&node, formula, inner = tensor.element](KernelBuilder& kernel, const Shape& at) {
            return formula(node, inner(kernel, at));
        };
        return builder.stage(name, tensor);
    };
    const Exponentials parts = exponentials(builder, scores, scores.shape.size() - 1);
    return {mapped("weight", parts.values, weight_for), mapped("divisor", parts.totals, divisor_for)};
}

Exponentials softmax_parts(KernelBuilder& builder, const Node& node, const LazyTensor& scores) {
    if (node.integer("zero_nan_rows") != 0) return exponentials_without_nan(builder, node, scores);
    if (node.integer("zero_masked_rows") != 0) return exponentials_or_zeros(builder, scores);
    return exponentials(builder, scores, scores.shape.size() - 1);
}

std::vector<LazyTensor> lower_attention(Lowering& lowering) {
    if (lowering.node.integer("blocked") != 0)
        return lower_blocked_attention(lowering, score_scale(lowering), masking_rule(lowering));
    if (lowering.node.integer("online") != 0) return lower_online_attention(lowering, score_rule(lowering));
    if (lowering.node.integer("streamed") != 0) return lower_streamed_attention(lowering, score_scale(lowering));
    KernelBuilder& builder = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const LazyTensor query = builder.view("queries", operands[0]), key = builder.view("keys", operands[1]);
    const LazyTensor value = builder.view("values", operands[2]);
    const LazyTensor scores = builder.stage("score", scores_of(lowering, query, key));
    const Exponentials parts = softmax_parts(builder, lowering.node, scores);
    const auto element = [=, mix = product_of(scores.dtype, {parts.values}, {value})](KernelBuilder& kernel,
                                                                                      const Shape& at) {
        return mix(kernel, at) / parts.totals.broadcast(kernel, at);
    };
    return lowering.result(element, scores.axes);
}

}  // namespace

Family matmul_operators() {
    return {
        // `paired` chooses a lowering that takes its weights in another form: see paired_product.hpp.
        {Opcode::FullyConnected,
         Category::Contraction,
         {{"input"}, {"weights"}, {"bias", optional_operand}, {"runs", OperandSpec::Count::Any}},
         {wide_result_attribute(), {"paired", int64_t{0}}},
         infer_fully_connected,
         lower_fully_connected},
        {Opcode::BatchMatMul,
         Category::Contraction,
         {{"left"}, {"right"}},
         {{"adjoint_left", int64_t{0}}, {"adjoint_right", int64_t{0}}, wide_result_attribute()},
         infer_batch_matmul,
         lower_batch_matmul},
        // A scale of 0 stands for 1 / sqrt(head size). A softcap above 0 makes a score s into cap * tanh(s / cap),
        // before the masks apply, in order: one of floats is added, and where one of bools is false the score is
        // `fill`. With causal = [n], query i sees the keys up to i + n. A query that sees no key gives NaN, or 0 with
        // zero_masked_rows. With zero_nan_rows, all probabilities that would be NaN are 0. `online`, `streamed` and
        // `blocked` choose lowerings that never hold all scores: for a GPU, for a cache on a CPU, and for a CPU.
        {Opcode::Attention,
         Category::Contraction,
         {{"query"}, {"key"}, {"value"}, {"mask", OperandSpec::Count::Any}},
         {{"scale", 0.0},
          {"softcap", 0.0},
          {"causal", Shape{}},
          {"zero_masked_rows", int64_t{0}},
          {"online", int64_t{0}},
          {"streamed", int64_t{0}},
          {"blocked", int64_t{0}},
          {"fill", -std::numeric_limits<double>::infinity()},
          {"zero_nan_rows", int64_t{0}},
          wide_result_attribute()},
         infer_attention,
         lower_attention},
    };
}

}  // namespace Mln
