#include "passes/integer_rewrite.hpp"

namespace Mln {

Refusal check_integer_product(const Graph& graph, const Node& product) {
    if (product.results[0] != TensorType{DType::Int32, shape_of(product)})
        return refuse("{} does not give plain sums in i32", label(product));
    if (product.annotations.placement != Placement::Own || product.annotations.policy.device != Device::Local)
        return refuse("{} does not end a kernel on the CPU", label(product));
    if (product.attributes.contains("padding_value") && product.integer("padding_value") != 0)
        return refuse("{} does not pad with 0", label(product));
    const auto is_fused = [&](Value value) { return graph.producer(value).annotations.placement == Placement::Fused; };
    for (size_t position = 0; position < product.operands.size(); ++position) {
        const Value operand = product.operands[position];
        const std::optional<Centred> centred = position < 2 ? as_centred(graph, operand) : std::nullopt;
        if (is_fused(centred ? centred->codes : operand))
            return refuse("{} is already grouped with another node", label(product));
        if (graph.type(operand).sparsityparam) return refuse("{} has a sparse operand", label(product));
    }
    return accepted;
}

}  // namespace Mln
