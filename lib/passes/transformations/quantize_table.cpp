// Stores a table of embeddings as codes with a scale for each row.
//
//   GATHER(table, ids)   =>   DEQUANTIZE(GATHER(codes folded, ids), GATHER(scales folded, ids), 0)
#include "passes/narrowing.hpp"
#include "passes/quantization.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {

Refusal QuantizeTable::check(const Graph& graph) const {
    const Node& node = graph.node(gather);
    if (Refusal refusal = check_opcode(node, {Opcode::Gather})) return refusal;
    const Value table = node.operands[0];
    if (!code_dtype({dtype_for(graph, node, table)}))
        return refuse("the policy of {} is not i8, u8 or i16", label(node));
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    const TensorType& type = graph.type(table);
    if (node.is_constant() || !weight_behind(graph, table) || type.dtype != DType::Float32 || type.shape.size() != 2 ||
        product(type.shape) == 0 || node.integer("axis") != 0)
        return refuse("{} does not look up rows of an f32 weight matrix at run time", label(node));
    return accepted;
}

NodeId QuantizeTable::apply(Graph& graph) const {
    const Node& node = graph.node(gather);
    const Value table = node.operands[0], indices = node.operands[1];
    const DType dtype = weight_dtype(*dtype_for(graph, node, table));
    Rewrite rewrite(graph, gather);
    const WeightCodes rows = round_weights(graph, rewrite, table, dtype, {1});
    const Value codes = rewrite.add(Opcode::Gather, {rows.codes, indices}, node.attributes);
    const Value scales = rewrite.add(Opcode::Gather, {rows.scales, indices}, node.attributes);
    const Value zero = rewrite.add(Opcode::Const, {}, integer_literal(dtype, 0));
    const Value result = rewrite.add(Opcode::Dequantize, {codes, scales, zero});
    graph.rename(result.node, node.name);
    return rewrite.finish(result);
}

}  // namespace Mln
