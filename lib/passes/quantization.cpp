#include "passes/quantization.hpp"

#include <algorithm>

#include "passes/narrowing.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// A format at the boundary only says how an input is passed. Any other says how the product reads its factor.
bool has_format(const Graph& graph, Value factor) {
    const Node* node = &graph.producer(factor);
    if (node->opcode != Opcode::BlockDequantize) return false;
    while (!node->operands.empty() && !is_float(graph.type(node->operands[0]).dtype))
        node = &graph.producer(node->operands[0]);
    return node->opcode != Opcode::Input || node->integer("state") != 0;
}

}  // namespace

bool quantizes(const Step& step) {
    return step.type == QuantizeOperand::name || step.type == QuantizeProducts::name ||
           step.type == QuantizeTable::name || step.type == QuantizeBeforePool::name;
}

std::optional<DType> code_dtype(const NodePolicy& policy) {
    const bool is_code = policy.dtype == DType::Int8 || policy.dtype == DType::UInt8 || policy.dtype == DType::Int16;
    return is_code ? policy.dtype : std::nullopt;
}

CodeRange range_of_codes(DType dtype) {
    const int64_t count = int64_t{1} << bits_of(dtype);
    return is_signed(dtype) ? CodeRange{-count / 2, count / 2 - 1} : CodeRange{0, count - 1};
}

Refusal check_quantizable(const Graph& graph, const Node& product) {
    if (!code_dtype(product.annotations.policy)) return refuse("the policy of {} is not i8, u8 or i16", label(product));
    if (count_factors(graph, product) != 2) return refuse("{} is no convolution or matrix product", label(product));
    if (Refusal refusal = check_rewritable(graph, product)) return refusal;
    const auto is_constant = [&](size_t position) { return graph.producer(product.operands[position]).is_constant(); };
    if (is_constant(0) && (is_constant(1) || product.opcode != Opcode::BatchMatMul))
        return refuse("the input of {} is a constant", label(product));
    for (const Value factor : std::span(product.operands).first(2)) {
        const TensorType& type = graph.type(factor);
        if (type.dtype != DType::Float32 || Mln::product(type.shape) == 0)
            return refuse("operand {} of {} is empty or not f32", text_of(factor), label(product));
        if (has_format(graph, factor)) return refuse("operand {} of {} has a format", text_of(factor), label(product));
        if (dtype_for(graph, product, factor) != product.annotations.policy.dtype)
            return refuse("the weight behind {} has a dtype of its own", text_of(factor));
    }
    return accepted;
}

bool shares_channels(const Graph& graph, const Node& product) {
    const Value input = product.operands[0], weights = product.operands[1];
    return product.opcode != Opcode::BatchMatMul && graph.producer(weights).is_constant() &&
           graph.type(input).shape.back() == graph.type(weights).shape.back();
}

bool can_be_nudged(const Graph& graph, const Node& product) {
    return (product.opcode == Opcode::FullyConnected || product.opcode == Opcode::Conv2D) &&
           shares_channels(graph, product) && bits_of(*product.annotations.policy.dtype) == 8;
}

void quantize_tables(Recorder<Graph>& recorder) {
    for (const NodeId id : recorder.ir().nodes()) recorder.try_apply(QuantizeTable{id});
}

}  // namespace Mln
