// Computes a depthwise convolution of small integers in f32, where every product and partial sum is exact. The sum
// starts from a number whose last place is 1, so the low bits of the float are the integer.
//
//   DEPTHWISE_CONV_2D(x, w, b)
//     =>   ADD(bits of(ADD(DEPTHWISE_CONV_2D(CAST(x, f32) fused, CAST(w, f32)), 1.5 * 2^23)), b - bits of(1.5 * 2^23))
#include <algorithm>
#include <bit>

#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

constexpr float anchor = 0x1.8p23F;
/// The anchor keeps its exponent if less than this is added or taken away.
constexpr double most_sum = 0x1p22;

double magnitude_of(const Graph& graph, Value value) {
    const ValueRange range = range_of(graph, value);
    return static_cast<double>(std::max(-range.least, range.most));
}

}  // namespace

Refusal SumInFloats::check(const Graph& graph) const {
    const Node& node = graph.node(depthwise);
    if (Refusal refusal = check_opcode(node, {Opcode::DepthwiseConv2D})) return refusal;
    if (Refusal refusal = check_integer_product(graph, node)) return refusal;
    if (narrow_dtype(node.annotations.policy)) return refuse("the policy of {} would round floats", label(node));
    if (!graph.producer(node.operands[1]).is_constant()) return refuse("the filter of {} is not constant", label(node));
    const Shape& filter = graph.type(node.operands[1]).shape;
    const auto taps = static_cast<double>((filter[1] * filter[2]).evaluate({}));
    if (taps * magnitude_of(graph, node.operands[0]) * magnitude_of(graph, node.operands[1]) >= most_sum)
        return refuse("the sums of {} may reach 2^22", label(node));
    return accepted;
}

NodeId SumInFloats::apply(Graph& graph) const {
    const Node& node = graph.node(depthwise);
    IntegerRewrite rewrite(graph, depthwise);
    Value stored = node.operands[0], steps = stored;
    if (graph.producer(stored).annotations.placement == Placement::Fused) {
        const Centred centred = as_centred(graph, stored).value();
        stored = centred.codes;
        steps = rewrite.steps_of(centred);
    }
    const Value image = rewrite.cast(steps, DType::Float32), filter = rewrite.cast(node.operands[1], DType::Float32);
    rewrite.fuse_between(stored, image);

    const Value sums = rewrite.add_like(node, {image, filter});
    const Value start = rewrite.add(Opcode::Const, {}, real_literal(std::array{double{anchor}}));
    const Value bits = rewrite.add(Opcode::Cast, {rewrite.add(Opcode::Add, {sums, start})},
                                   {{"dtype", "i32"}, {"keeps_bits", int64_t{1}}});
    const int64_t excess = std::bit_cast<int32_t>(anchor);
    if (node.operands.size() < 3) return rewrite.finish(rewrite.plus(bits, -excess));
    const Value bias = rewrite.plus(rewrite.cast(node.operands[2], DType::Int32), -excess);
    return rewrite.finish(rewrite.add(Opcode::Add, {bits, bias}));
}

}  // namespace Mln
