#include "passes/rewrite.hpp"

#include <algorithm>

#include "graph/decoding.hpp"
#include "graph/meeting.hpp"
#include "ops/paired_product.hpp"

namespace Mln {
namespace {

/// A recipe is one kernel, so this bounds the depth of its expressions. What lies beyond is computed at run time.
constexpr size_t most_nodes_in_recipe = 256;

bool is_fused(const Node& node) {
    return node.annotations.placement == Placement::Fused;
}

bool only_lays_out(const Node& node) {
    return node.opcode == Opcode::Transpose || node.opcode == Opcode::Reshape;
}

bool is_plain(const TensorType& type) {
    return type.status == ShapeStatus::Valid && !type.quantparam && !type.sparsityparam;
}

bool is_constant(const Shape& extents) {
    return std::ranges::all_of(extents, [](const Index& extent) { return extent.constant().has_value(); });
}

bool fits_one_recipe(const Graph& graph, const Node& node) {
    std::set<NodeId> members;
    std::vector<Value> pending = node.operands;
    while (!pending.empty() && members.size() < most_nodes_in_recipe) {
        const Node& member = graph.producer(pending.back());
        pending.pop_back();
        if (members.insert(member.id).second) std::ranges::copy(member.operands, std::back_inserter(pending));
    }
    return members.size() < most_nodes_in_recipe;
}

/// Gives a kernel of its own to each fused node before `id` whose readers no longer meet.
void part_at_forks(Graph& graph, NodeId id) {
    for (const Value operand : graph.node(id).operands) {
        const Node& producer = graph.producer(operand);
        if (!is_fused(producer)) continue;
        if (has_several_readers(graph, producer.id) && !meeting_point(graph, producer.id))
            graph.annotate(producer.id, {producer.annotations.policy, Placement::Own});
        part_at_forks(graph, producer.id);
    }
}

}  // namespace

std::string label(const Node& node) {
    return fmt::format("{} %{}", name_of(node.opcode), node.id);
}

const Shape& shape_of(const Node& node) {
    return node.results.at(0).shape;
}

bool is_dataflow(const Graph& graph, NodeId id) {
    return graph.category(id) != Category::Boundary && graph.category(id) != Category::Control;
}

std::optional<NodeId> only_reader(const Graph& graph, NodeId id) {
    const std::multiset<NodeId>& readers = graph.readers(id);
    if (readers.empty() || *readers.begin() != *readers.rbegin()) return std::nullopt;
    return *readers.begin();
}

std::optional<DType> narrow_dtype(const NodePolicy& policy) {
    return policy.dtype == DType::Float16 || policy.dtype == DType::BFloat16 ? policy.dtype : std::nullopt;
}

Refusal check_opcode(const Node& node, std::initializer_list<Opcode> opcodes) {
    if (std::ranges::count(opcodes, node.opcode) != 0) return accepted;
    return refuse("{} is no {}", label(node), join_as(opcodes, [](Opcode each) { return name_of(each); }, " or "));
}

Refusal check_same_policy(const Node& a, const Node& b) {
    if (a.annotations.policy == b.annotations.policy) return accepted;
    return refuse("{} and {} have different policies", label(a), label(b));
}

Refusal check_layout_passes(const Node& a, const Node& b) {
    const NodePolicy &first = a.annotations.policy, &second = b.annotations.policy;
    const auto is_lowered = [](const NodePolicy& policy) {
        return policy.dtype.value_or(DType::Float32) != DType::Float32;
    };
    const bool is_border =
        first.device != second.device || (first.dtype != second.dtype && (is_lowered(first) || is_lowered(second)));
    return is_border && first.exact == second.exact ? accepted : check_same_policy(a, b);
}

Refusal check_ungrouped(const Graph& graph, const Node& node) {
    const bool holds_fused =
        std::ranges::any_of(node.operands, [&](Value operand) { return is_fused(graph.producer(operand)); });
    if (is_fused(node) || holds_fused) return refuse("{} is already grouped with another node", label(node));
    return accepted;
}

Refusal check_rewritable(const Graph& graph, const Node& node) {
    const bool plain = std::ranges::all_of(node.results, is_plain) &&
                       std::ranges::all_of(node.operands, [&](Value operand) { return is_plain(graph.type(operand)); });
    if (!plain) return refuse("{} works on a quantized, sparse or data-dependent value", label(node));
    if (is_paired(node)) return refuse("{} is paired already", label(node));
    return check_ungrouped(graph, node);
}

Refusal check_mergeable(const Graph& graph, const Node& producer, const Node& reader) {
    if (Refusal refusal = check_rewritable(graph, producer)) return refusal;
    if (Refusal refusal = check_rewritable(graph, reader)) return refusal;
    const bool is_layout = only_lays_out(producer) || only_lays_out(reader);
    return is_layout ? check_layout_passes(producer, reader) : check_same_policy(producer, reader);
}

Refusal check_foldable(const Graph& graph, const Node& node) {
    if (!is_dataflow(graph, node.id) || graph.category(node.id) == Category::Source || node.results.size() != 1)
        return refuse("{} does not compute one value from its operands", label(node));
    for (const Value operand : node.operands)
        if (!graph.producer(operand).is_constant())
            return refuse("operand {} of {} is not a constant", text_of(operand), label(node));
    if (std::ranges::any_of(node.operands, [&](Value operand) { return is_encoded_weight(graph.producer(operand)); }))
        return refuse("{} decodes a weight, which is stored as its codes", label(node));
    if (node.results[0].status != ShapeStatus::Valid || !is_constant(shape_of(node)))
        return refuse("the shape of {} is not constant", label(node));
    for (const auto& [name, attribute] : node.attributes)
        if (const auto* list = std::get_if<Shape>(&attribute); list && !is_constant(*list))
            return refuse("attribute {} of {} is not constant", name, label(node));
    if (!fits_one_recipe(graph, node))
        return refuse("the recipe of {} would have more than {} nodes", label(node), most_nodes_in_recipe);
    return accepted;
}

Value Rewrite::add(Opcode opcode, std::vector<Value> operands, Attributes attributes) {
    return add_like({.opcode = opcode,
                     .attributes = std::move(attributes),
                     .path = replaced_.path,
                     .origins = replaced_.origins,
                     .annotations = replaced_.annotations},
                    std::move(operands));
}

Value Rewrite::add_like(Node model, std::vector<Value> operands, const Attributes& changes) {
    const NodePolicy policy = model.annotations.policy;
    model.id = 0;
    model.operands = std::move(operands);
    model.annotations.placement = Placement::Own;
    for (const auto& [name, value] : changes) model.attributes[name] = value;
    const NodeId id = graph_.insert_before(replaced_.id, std::move(model));
    if (!check_foldable(graph_, graph_.node(id))) graph_.annotate(id, {policy, Placement::Folded});
    return {id};
}

Value Rewrite::adopt(Node model, std::vector<Value> operands, const Attributes& changes) {
    model.annotations.policy = replaced_.annotations.policy;
    return add_like(std::move(model), std::move(operands), changes);
}

Value Rewrite::reshape(Value value, const Shape& shape) {
    return graph_.type(value).shape == shape ? value : add(Opcode::Reshape, {value}, {{"shape", shape}});
}

NodeId Rewrite::finish(Value value) {
    const std::vector<Value> operands = replaced_.operands;
    graph_.replace_uses({replaced_.id}, value);
    remove_node(graph_, replaced_.id);
    for (const Value operand : operands) {
        const NodeId id = operand.node;
        if (id != value.node && graph_.find(id) && graph_.readers(id).empty() && is_dataflow(graph_, id))
            remove_node(graph_, id);
    }
    return value.node;
}

NodeId insert_copy(Graph& graph, NodeId id, std::vector<Value> operands, const Attributes& changes) {
    Node copy = graph.node(id);
    copy.id = 0;
    copy.operands = std::move(operands);
    for (const auto& [name, value] : changes) copy.attributes[name] = value;
    return graph.insert_before(id, std::move(copy));
}

NodeId replace_with_copy(Graph& graph, NodeId id, std::vector<Value> operands, const Attributes& changes) {
    const NodeId copy = insert_copy(graph, id, std::move(operands), changes);
    graph.replace_uses({id}, {copy});
    graph.erase(id);
    return copy;
}

void remove_node(Graph& graph, NodeId id) {
    for (const Value operand : graph.node(id).operands) {
        const Node& producer = graph.producer(operand);
        if (!is_fused(producer)) continue;
        graph.annotate(producer.id, {producer.annotations.policy, Placement::Own});
        part_at_forks(graph, producer.id);
    }
    graph.erase(id);
}

}  // namespace Mln
