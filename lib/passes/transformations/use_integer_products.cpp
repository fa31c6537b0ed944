// Moves the scales of two blockwise tensors out of their product, which then multiplies the codes.
//
//   FULLY_CONNECTED(BLOCK_DEQUANTIZE(xc, xs), BLOCK_DEQUANTIZE(wc, ws, wo), bias)
//     =>   ADD(BLOCK_FULLY_CONNECTED(xc, xs, wc, ws, wo), bias)
#include "passes/codes.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

Node in_integers(const Graph& graph, const Node& product) {
    const Node &input = graph.producer(product.operands[0]), &weights = graph.producer(product.operands[1]);
    Node node{
        Opcode::BlockFullyConnected, input.operands, weights.attributes, product.name, product.path, product.origins};
    node.operands.insert(node.operands.end(), weights.operands.begin(), weights.operands.end());
    node.annotations = product.annotations;
    return node;
}

}  // namespace

Refusal UseIntegerProducts::check(const Graph& graph) const {
    const Node& node = graph.node(product);
    if (Refusal refusal = check_opcode(node, {Opcode::FullyConnected})) return refusal;
    if (node.annotations.policy.exact) return refuse("{} is exact, and this changes its roundings", label(node));
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    for (const Value factor : std::span(node.operands).first(2)) {
        if (Refusal refusal = check_opcode(graph.producer(factor), {Opcode::BlockDequantize})) return refusal;
        if (Refusal refusal = check_ungrouped(graph, graph.producer(factor))) return refusal;
    }
    const Node& input = graph.producer(node.operands[0]);
    if (input.operands.size() > 2 || input.integer("zero_point") != 0)
        return refuse("the codes of {} are not symmetric", label(input));
    try {
        std::vector<TensorType> unused;
        graph.infer(in_integers(graph, node), unused);
    } catch (const Error& error) {
        return refuse("{} cannot run in integers: {}", label(node), error.diagnostics().front().message);
    }
    return accepted;
}

NodeId UseIntegerProducts::apply(Graph& graph) const {
    const Node& node = graph.node(product);
    const Node integers = in_integers(graph, node);
    Rewrite rewrite(graph, product);
    const Value sums = rewrite.add_like(integers, integers.operands);
    return rewrite.finish(node.operands.size() > 2 ? rewrite.add(Opcode::Add, {sums, node.operands[2]}) : sums);
}

}  // namespace Mln
