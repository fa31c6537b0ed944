// Makes a product of dequantised codes, as a QDQ file has them, a product of the codes. Its sums are then exact, and
// are scaled once.
//
//   CONV_2D(DEQUANTIZE(x, s, z), DEQUANTIZE(w, t, u), b)
//     =>   ADD(DEQUANTIZE(CONV_2D(SUB(CAST(x, i16), z), SUB(CAST(w, i16), u)), MUL(s, t), 0), b)
#include <algorithm>

#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"
#include "passes/permutation.hpp"

namespace Mln {
namespace {

/// A code less its zero point is at most 255 either way.
constexpr int64_t most_terms = INT32_MAX / (255 * 255);

/// A DEQUANTIZE of bytes, and the changes of layout between it and the product.
struct Coded {
    const Node* decode;
    std::vector<const Node*> moves;  ///< In their order.
};

std::optional<Coded> as_coded(const Graph& graph, const Node& product, Value factor) {
    Coded coded{&graph.producer(factor)};
    while (coded.decode->opcode == Opcode::Transpose || coded.decode->opcode == Opcode::Reshape) {
        if (check_rewritable(graph, *coded.decode)) return std::nullopt;
        coded.moves.insert(coded.moves.begin(), coded.decode);
        coded.decode = &graph.producer(coded.decode->operands[0]);
    }
    const Node& decode = *coded.decode;
    if (decode.opcode != Opcode::Dequantize || check_mergeable(graph, decode, product)) return std::nullopt;
    const TensorType& codes = graph.type(decode.operands[0]);
    const bool is_plain = bits_of(codes.dtype) == 8 && graph.type(decode.operands[2]).dtype == codes.dtype &&
                          codes.shape == shape_of(decode);
    return is_plain ? std::optional(coded) : std::nullopt;
}

/// The count of elements in one step along each axis before `axis`, taken together.
Index before(const Shape& shape, size_t axis) {
    return product(std::span(shape).first(axis));
}

/// Whether the factor has one scale, or one for each position along `axis`.
bool is_scaled_along(const Graph& graph, const Coded& coded, std::optional<size_t> axis) {
    const Shape scales = padded(graph.type(coded.decode->operands[1]).shape, shape_of(*coded.decode).size());
    if (product(scales) == 1) return true;
    size_t at = std::ranges::find(scales, product(scales)) - scales.begin();
    if (at == scales.size()) return false;
    for (const Node* move : coded.moves) {
        const Shape &from = graph.type(move->operands[0]).shape, &to = shape_of(*move);
        size_t next = move->opcode == Opcode::Transpose ? inverse(permutation_of(*move))[at] : 0;
        while (move->opcode == Opcode::Reshape && (to[next] != from[at] || before(to, next) != before(from, at)))
            if (++next == to.size()) return false;
        at = next;
    }
    return at == axis;
}

/// The axis of the second factor that becomes the last of the result.
size_t column_axis(const Graph& graph, const Node& product) {
    const size_t rank = graph.type(product.operands[1]).shape.size();
    if (product.opcode == Opcode::BatchMatMul) return rank - (product.integer("adjoint_right") != 0 ? 2 : 1);
    return product.opcode == Opcode::DepthwiseConv2D ? rank - 1 : 0;
}

Index terms_of(const Graph& graph, const Node& node) {
    Shape shape = graph.type(node.operands[1]).shape;
    shape[column_axis(graph, node)] = 1;
    return product(std::span(shape).last(node.opcode == Opcode::BatchMatMul ? 2 : shape.size()));
}

/// One zero point is subtracted after the moves, which then move bytes.
Value steps_of(const Graph& graph, IntegerRewrite& rewrite, const Coded& coded) {
    const auto moved = [&](Value value) {
        for (const Node* move : coded.moves) value = rewrite.adopt(*move, {value});
        return value;
    };
    const Value codes = coded.decode->operands[0], zero_point = coded.decode->operands[2];
    if (const std::optional<int64_t> known = scalar_of(graph, zero_point)) {
        const Value bytes = moved(codes);
        return *known == 0 ? bytes : rewrite.steps_of({bytes, *known});
    }
    const Value wide = rewrite.cast(codes, DType::Int16);
    return moved(rewrite.add(Opcode::Sub, {wide, rewrite.cast(zero_point, DType::Int16)}));
}

}  // namespace

Refusal MultiplyCodes::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal = check_opcode(
            node, {Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::FullyConnected, Opcode::BatchMatMul}))
        return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.annotations.policy.exact) return refuse("{} is exact", label(node));
    if (node.is_constant() || graph.type(node.operands[0]).dtype != DType::Float32)
        return refuse("{} does not multiply f32 at run time", label(node));
    const std::optional<Coded> left = as_coded(graph, node, node.operands[0]);
    const std::optional<Coded> right = as_coded(graph, node, node.operands[1]);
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
        const Coded coded = as_coded(graph, node, factor).value();
        const Value scale = coded.decode->operands[1];
        const Index count = Mln::product(graph.type(scale).shape);
        factors.push_back(steps_of(graph, rewrite, coded));
        scales.push_back(rewrite.reshape(scale, count == 1 ? Shape{} : Shape{count}));
    }
    const Value sums = rewrite.add_like(node, factors), scale = rewrite.add(Opcode::Mul, scales);
    const Value reals = rewrite.add(Opcode::Dequantize, {sums, scale, rewrite.literal(DType::Int32, 0)});
    return rewrite.finish(node.operands.size() > 2 ? rewrite.add(Opcode::Add, {reals, node.operands[2]}) : reals);
}

}  // namespace Mln
