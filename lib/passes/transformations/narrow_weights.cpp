// Stores the constant matrices and tables that a node reads in a 16-bit type. Vectors are too small to be worth it.
//
//   LSTM(x, weights)          =>   LSTM(x, CAST(CAST(weights, f16) folded, f32) fused)
//   NEG(GATHER(table, ids))   =>   NEG(CAST(GATHER(CAST(table, f16) folded, ids), f32) fused)
#include "passes/narrowing.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

std::map<Value, DType> weights_to_narrow(const Graph& graph, const Node& reader) {
    std::map<Value, DType> weights;
    for (const Value operand : reader.operands) {
        const TensorType& type = graph.type(operand);
        const bool is_matrix = type == TensorType{DType::Float32, type.shape} && type.shape.size() > 1;
        if (!is_matrix || !graph.producer(operand).is_constant() || product(type.shape) == 1) continue;
        if (const std::optional<DType> dtype = narrow_dtype_for(graph, reader, operand)) weights[operand] = *dtype;
    }
    return weights;
}

}  // namespace

Refusal NarrowWeights::check(const Graph& graph) const {
    const Node& node = graph.node(reader);
    if (!is_dataflow(graph, reader) || node.is_constant()) return refuse("{} is not computed by a kernel", label(node));
    if (weights_to_narrow(graph, node).empty())
        return refuse("{} reads no constant f32 matrix whose policy is f16 or bf16", label(node));
    return accepted;
}

void NarrowWeights::apply(Graph& graph) const {
    // A node that gets replaced reads only one tensor of floats.
    for (const auto& [weights, dtype] : weights_to_narrow(graph, graph.node(reader)))
        read_narrow(graph, reader, weights, insert_narrowing(graph, weights, dtype, graph.node(reader)));
}

}  // namespace Mln
