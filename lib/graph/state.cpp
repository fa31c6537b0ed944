#include "graph/state.hpp"

#include <algorithm>

namespace Mln {
namespace {

bool is_fused(const Node& node) {
    return node.annotations.placement == Placement::Fused;
}

/// Whether its result and an operand may be the same memory.
bool shares_memory(const Node& node) {
    return node.opcode == Opcode::Reshape || node.annotations.placement == Placement::View;
}

bool has_kernel(const Graph& graph, const Node& node) {
    const Category category = graph.category(node.id);
    return category != Category::Boundary && category != Category::Control && !node.is_constant() && !is_fused(node) &&
           !shares_memory(node);
}

/// A fused node reads when its kernel runs, a view when its readers do, and an output or an extent at the end.
bool has_finished_before(const Graph& graph, NodeId reader, NodeId moment) {
    const Node& node = graph.node(reader);
    if (node.opcode == Opcode::Output || node.opcode == Opcode::ReadExtent || !graph.precedes(reader, moment))
        return false;
    if (!is_fused(node) && !shares_memory(node)) return true;
    return std::ranges::all_of(graph.readers(reader),
                               [&](NodeId id) { return has_finished_before(graph, id, moment); });
}

/// Whether the value, after any further updates, is what the call leaves in that state.
bool becomes(const Graph& graph, Value value, const Node& state) {
    return std::ranges::any_of(graph.readers(value.node), [&](NodeId id) {
        const Node& reader = graph.node(id);
        if (reader.opcode == Opcode::Output) return reader.integer("state") != 0 && reader.name == state.name;
        return reader.opcode == Opcode::UpdateRegion && reader.operands[0] == value && becomes(graph, {id}, state);
    });
}

}  // namespace

const Node* state_behind(const Graph& graph, Value value) {
    const Node* node = &graph.producer(value);
    while (node->opcode == Opcode::UpdateRegion) node = &graph.producer(node->operands[0]);
    return node->opcode == Opcode::Input && node->integer("state") != 0 ? node : nullptr;
}

std::set<std::string> names_of_caches(const Graph& graph) {
    std::set<std::string> names;
    for (const NodeId id : graph.nodes())
        if (is_updated_cache(graph, graph.node(id))) names.insert(state_behind(graph, {id})->name);
    return names;
}

bool is_updated_cache(const Graph& graph, const Node& node) {
    return node.opcode == Opcode::UpdateRegion && state_behind(graph, node.operands[0]);
}

bool can_update_in_place(const Graph& graph, const Node& update) {
    const Value target = update.operands[0];
    const Node &source = graph.producer(target), *state = state_behind(graph, target);
    const bool is_ours = state ? becomes(graph, {update.id}, *state) : has_kernel(graph, source);
    return is_ours && update.operands[1] != target && std::ranges::all_of(graph.readers(source.id), [&](NodeId id) {
               return id == update.id || has_finished_before(graph, id, update.id);
           });
}

Device device_of_state(const Graph& graph) {
    const auto is_on_gpu = [&](NodeId id) {
        return graph.node(id).annotations.policy.device == Device::Cuda && has_kernel(graph, graph.node(id));
    };
    return std::ranges::any_of(graph.nodes(), is_on_gpu) ? Device::Cuda : Device::Local;
}

}  // namespace Mln
