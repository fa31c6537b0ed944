// Makes a product of dequantised codes, as a QDQ file has them, a product of the codes. Its sums are then exact, and
// are scaled once.
//
//   CONV_2D(DEQUANTIZE(x, s, z), DEQUANTIZE(w, t, u), b)
//     =>   ADD(DEQUANTIZE(CONV_2D(SUB(CAST(x, i16), z), SUB(CAST(w, i16), u)), MUL(s, t), 0), b)
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"
#include "passes/moved_factor.hpp"

namespace Mln {
namespace {

/// A code less its zero point is at most 255 either way.
constexpr int64_t most_terms = INT32_MAX / (255 * 255);

/// A DEQUANTIZE of bytes, and the changes of layout between it and the product.
std::optional<MovedFactor> as_coded(const Graph& graph, const Node& product, Value factor) {
    const MovedFactor coded = MovedFactor::of(graph, factor);
    const Node& decode = *coded.source;
    if (decode.opcode != Opcode::Dequantize || check_mergeable(graph, decode, product)) return std::nullopt;
    const TensorType& codes = graph.type(decode.operands[0]);
    const bool is_plain = bits_of(codes.dtype) == 8 && graph.type(decode.operands[2]).dtype == codes.dtype &&
                          codes.shape == shape_of(decode);
    return is_plain ? std::optional(coded) : std::nullopt;
}

/// Whether the factor has one scale, or one for each position along `axis`.
bool is_scaled_along(const Graph& graph, const MovedFactor& coded, std::optional<size_t> axis) {
    return coded.varies_only_along(graph, coded.source->operands[1], axis);
}

Index terms_of(const Graph& graph, const Node& node) {
    Shape shape = graph.type(node.operands[1]).shape;
    shape[column_axis(graph, node)] = 1;
    return product(std::span(shape).last(node.opcode == Opcode::BatchMatMul ? 2 : shape.size()));
}

/// One zero point is subtracted after the moves, which then move bytes.
Value steps_of(const Graph& graph, IntegerRewrite& rewrite, const MovedFactor& coded) {
    const Value codes = coded.source->operands[0], zero_point = coded.source->operands[2];
    if (const std::optional<int64_t> known = scalar_of(graph, zero_point)) {
        const Value bytes = coded.move(rewrite, codes);
        return *known == 0 ? bytes : rewrite.steps_of({bytes, *known});
    }
    const Value wide = rewrite.cast(codes, DType::Int16);
    return coded.move(rewrite, rewrite.add(Opcode::Sub, {wide, rewrite.cast(zero_point, DType::Int16)}));
}

}  // namespace

Refusal MultiplyCodes::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal =
            check_opcode(node, {Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::FullyConnected, Opcode::BatchMatMul}))
        return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.annotations.policy.exact) return refuse("{} is exact", label(node));
    if (node.is_constant() || graph.type(node.operands[0]).dtype != DType::Float32)
        return refuse("{} does not multiply f32 at run time", label(node));
    const std::optional<MovedFactor> left = as_coded(graph, node, node.operands[0]);
    const std::optional<MovedFactor> right = as_coded(graph, node, node.operands[1]);
    if (!left || !right) return refuse("a factor of {} is no DEQUANTIZE of bytes", label(node));
    if (!is_scaled_along(graph, *left, {}) || !is_scaled_along(graph, *right, column_axis(graph, node)))
        return refuse("the scales of {} vary along more than its columns", label(node));
    if (!graph.ranges().proves_at_most(terms_of(graph, node), most_terms))
        return refuse("the sums of {} may not fit i32", label(node));
    return accepted;
}

NodeId MultiplyCodes::apply(Graph& graph) const {
    const Node& node = graph.node(product);
    IntegerRewrite rewrite(graph, product);
    std::vector<Value> factors, scales;
    for (const Value factor : std::span(node.operands).first(2)) {
        const MovedFactor coded = as_coded(graph, node, factor).value();
        const Value scale = coded.source->operands[1];
        const Index count = Mln::product(graph.type(scale).shape);
        factors.push_back(steps_of(graph, rewrite, coded));
        scales.push_back(rewrite.reshape(scale, count == 1 ? Shape{} : Shape{count}));
    }
    const Value sums = rewrite.add_like(node, factors), scale = rewrite.add(Opcode::Mul, scales);
    const Value reals = rewrite.add(Opcode::Dequantize, {sums, scale, rewrite.literal(DType::Int32, 0)});
    return rewrite.finish(node.operands.size() > 2 ? rewrite.add(Opcode::Add, {reals, node.operands[2]}) : reals);
}

}  // namespace Mln
