#include "passes/narrowing.hpp"

#include <algorithm>

#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// An input of the model that has the weight. A graph may hold several models, each with a root and policies of its
/// own.
const Node* input_beside(const Graph& graph, const Node& weight) {
    for (const Entrypoint& entrypoint : graph.entrypoints())
        for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input))
            if ((weight.path + ".").starts_with(graph.node(id).path + ".")) return &graph.node(id);
    const std::vector<NodeId> inputs = graph.nodes(graph.entrypoints().front().region, Opcode::Input);
    return inputs.empty() ? nullptr : &graph.node(inputs.front());
}

/// An imported weight's path is not below its reader's, so it may just have the dtype of the whole model, as inputs do.
bool is_singled_out(const Graph& graph, const Node& weight, const Node& reader) {
    const std::optional<DType> dtype = weight.annotations.policy.dtype;
    if (!dtype || dtype == reader.annotations.policy.dtype) return false;
    if (weight.path.starts_with(reader.path + ".")) return true;
    const Node* input = input_beside(graph, weight);
    return !input || input->annotations.policy.dtype != dtype;
}

std::vector<Value> with_replaced(std::vector<Value> operands, Value from, Value to) {
    std::ranges::replace(operands, from, to);
    return operands;
}

}  // namespace

const Node* weight_behind(const Graph& graph, Value value) {
    const Node* node = &graph.producer(value);
    while (node->is_constant() && !node->operands.empty()) node = &graph.producer(node->operands[0]);
    return node->opcode == Opcode::Weight ? node : nullptr;
}

Value insert_storage_cast(Graph& graph, Value value, DType dtype, const Node& user, Placement placement) {
    return {
        graph.insert_before(user.id, {.opcode = Opcode::Cast,
                                      .operands = {value},
                                      .attributes = {{"dtype", std::string(name_of(dtype))}, {"storage", int64_t{1}}},
                                      .path = user.path,
                                      .annotations = {user.annotations.policy, placement}})};
}

std::optional<Value> widened_value(const Node& node) {
    const bool widens =
        node.opcode == Opcode::Cast && node.integer("storage") != 0 && node.results[0].dtype == DType::Float32;
    return widens ? std::optional(node.operands[0]) : std::nullopt;
}

Value insert_narrowing(Graph& graph, Value operand, DType dtype, const Node& reader) {
    const Placement placement = graph.producer(operand).is_constant() ? Placement::Folded : Placement::Fused;
    return insert_storage_cast(graph, operand, dtype, reader, placement);
}

bool only_moves_elements(const Graph& graph, const Node& node) {
    if (graph.category(node.id) != Category::Movement || node.opcode == Opcode::Bitcast) return false;
    const auto is_real = [&](Value operand) { return is_float(graph.type(operand).dtype); };
    return is_real(node.operands[0]) && std::ranges::count_if(node.operands, is_real) == 1;
}

void read_narrow(Graph& graph, NodeId reader, Value wide, Value narrow) {
    const Node& node = graph.node(reader);
    if (only_moves_elements(graph, node)) {
        const NodeId mover = insert_copy(graph, reader, with_replaced(node.operands, wide, narrow));
        for (uint32_t result = 0; result < node.results.size(); ++result)
            read_narrow(graph, {reader, result}, {mover, result});
        return graph.erase(reader);
    }
    const Placement placement = is_dataflow(graph, reader) ? Placement::Fused : Placement::Own;
    const Value widened = insert_storage_cast(graph, narrow, DType::Float32, node, placement);
    for (size_t position = 0; position < node.operands.size(); ++position)
        if (node.operands[position] == wide) graph.set_operand(reader, position, widened);
}

void read_narrow(Graph& graph, Value wide, Value narrow) {
    const std::set<NodeId> readers(graph.readers(wide.node).begin(), graph.readers(wide.node).end());
    for (const NodeId reader : readers)
        if (std::ranges::count(graph.node(reader).operands, wide) > 0) read_narrow(graph, reader, wide, narrow);
}

size_t count_factors(const Graph& graph, const Node& node) {
    if (graph.category(node.id) != Category::Contraction || !node.attributes.contains("wide_result")) return 0;
    return node.opcode == Opcode::Attention ? 3 : 2;
}

std::optional<DType> dtype_for(const Graph& graph, const Node& reader, Value operand) {
    const Node* weight = weight_behind(graph, operand);
    return (weight && is_singled_out(graph, *weight, reader) ? *weight : reader).annotations.policy.dtype;
}

std::optional<DType> narrow_dtype_for(const Graph& graph, const Node& reader, Value operand) {
    return narrow_dtype({dtype_for(graph, reader, operand)});
}

}  // namespace Mln
