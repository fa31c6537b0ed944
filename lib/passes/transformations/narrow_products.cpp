// Gives a contraction its factors in the 16-bit type of its policy, as tensor cores take them. Its sums, its bias or
// mask, and its result stay f32.
//
//   CONV_2D(CAST(x, f32), filter, bias)   =>   CONV_2D(x, CAST(filter, f16) folded, bias, wide_result = 1)
//   BATCH_MATMUL(x, y)                    =>   BATCH_MATMUL(CAST(x, f16) fused, CAST(y, f16) fused, wide_result = 1)
#include <algorithm>

#include "passes/narrowing.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

Value narrowed(Graph& graph, Value factor, DType dtype, const Node& contraction) {
    const Node& producer = graph.producer(factor);
    const std::optional<Value> stored = widened_value(producer);
    if (stored && graph.type(*stored).dtype == dtype && producer.annotations.placement == Placement::Fused)
        return *stored;
    return insert_narrowing(graph, factor, dtype, contraction);
}

}  // namespace

Refusal NarrowProducts::check(const Graph& graph) const {
    const Node& node = graph.node(contraction);
    const std::optional<DType> dtype = narrow_dtype(node.annotations.policy);
    if (!dtype) return refuse("the policy of {} is not f16 or bf16", label(node));
    const size_t factors = count_factors(graph, node);
    if (factors == 0) return refuse("{} is no convolution, matrix product or attention", label(node));
    if (node.is_constant()) return refuse("{} is a constant", label(node));
    for (const Value factor : std::span(node.operands).first(factors)) {
        const TensorType& type = graph.type(factor);
        if (type != TensorType{DType::Float32, type.shape})
            return refuse("operand {} of {} is not plain f32", text_of(factor), label(node));
        if (std::ranges::count(std::span(node.operands).subspan(factors), factor) > 0)
            return refuse("{} needs {} in f32 too", label(node), text_of(factor));
        if (narrow_dtype_for(graph, node, factor) != dtype)
            return refuse("the weight behind {} has a dtype of its own", text_of(factor));
    }
    return accepted;
}

NodeId NarrowProducts::apply(Graph& graph) const {
    const Node& node = graph.node(contraction);
    std::vector<Value> operands = node.operands;
    std::map<Value, Value> narrow;
    for (Value& factor : std::span(operands).first(count_factors(graph, node))) {
        if (!narrow.contains(factor)) narrow[factor] = narrowed(graph, factor, *node.annotations.policy.dtype, node);
        factor = narrow.at(factor);
    }
    const NodeId result = replace_with_copy(graph, contraction, std::move(operands), {{"wide_result", int64_t{1}}});
    for (const auto& [factor, unused] : narrow)
        if (graph.readers(factor.node).empty()) graph.erase(factor.node);
    return result;
}

}  // namespace Mln
