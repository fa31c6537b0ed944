// Makes a depthwise convolution of one channel a dense one, whose neighbouring taps a dot product can take together.
//
//   DEPTHWISE_CONV_2D(x [n, h, w, 1], [1, a, b, o])   =>   CONV_2D(x, TRANSPOSE to [o, a, b, 1])
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {

Refusal DepthwiseToDense::check(const Graph& graph) const {
    const Node& node = graph.node(depthwise);
    if (Refusal refusal = check_opcode(node, {Opcode::DepthwiseConv2D})) return refusal;
    if (Refusal refusal = check_integer_product(graph, node)) return refusal;
    if (graph.type(node.operands[0]).shape.back() != 1 || !graph.producer(node.operands[1]).is_constant())
        return refuse("{} has several channels, or a filter that is not constant", label(node));
    return accepted;
}

NodeId DepthwiseToDense::apply(Graph& graph) const {
    const Node& node = graph.node(depthwise);
    Rewrite rewrite(graph, depthwise);
    std::vector<Value> operands = node.operands;
    operands[1] = rewrite.add(Opcode::Transpose, {operands[1]}, {{"permutation", Shape{3, 1, 2, 0}}});
    return rewrite.finish(rewrite.add(Opcode::Conv2D, operands, node.attributes));
}

}  // namespace Mln
