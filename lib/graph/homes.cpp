#include "graph/homes.hpp"

#include <algorithm>
#include <ranges>

#include "graph/state.hpp"

namespace Mln {
namespace {

bool is_fused(const Node& node) {
    return node.annotations.placement == Placement::Fused;
}

bool is_hosts_work(const Graph& graph, const Node& node) {
    return graph.category(node.id) == Category::Boundary || graph.category(node.id) == Category::Control;
}

/// One that shares no kernel, and so is its operand's memory.
bool is_plain_reshape(const Graph& graph, const Node& node) {
    return node.opcode == Opcode::Reshape && !is_fused(node) && !node.is_constant() &&
           !is_fused(graph.producer(node.operands[0]));
}

bool is_output(const Graph& graph, Value value) {
    return std::ranges::any_of(graph.readers(value.node), [&](NodeId id) {
        return graph.node(id).opcode == Opcode::Output && graph.node(id).operands[0] == value;
    });
}

}  // namespace

// Results take their operands in from the last node back, so that a concatenation has its own home before it houses
// its parts. What looks into an operand then follows from the first node on.
Homes::Homes(const Graph& graph) : graph_(graph) {
    if (device_of_state(graph) != Device::Local) return;
    const std::vector<NodeId> order = graph.nodes();
    for (const NodeId id : std::views::reverse(order)) take_in_operands(graph.node(id));
    for (const NodeId id : order) follow_operand(graph.node(id));
}

const Home* Homes::find(Value value) const {
    const auto home = homes_.find(value);
    return home == homes_.end() ? nullptr : &home->second;
}

std::set<size_t> Homes::held_by(const Node& node) const {
    const auto held = held_.find(node.id);
    return held == held_.end() ? std::set<size_t>{} : held->second;
}

void Homes::add_strides(Kernel& kernel, std::span<const Value> arguments) const {
    std::set<std::string> used;
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Home* home = find(arguments[i]);
        if (!home || is_dense(kernel.arguments[i].shape, home->layout)) continue;
        kernel.arguments[i].strides = home->layout.strides;
        for (const Index& stride : home->layout.strides) used.merge(stride.variables());
    }
    for (const Dimension& dimension : graph_.dimensions())
        if (used.contains(dimension.name) && std::ranges::count(kernel.dimensions, dimension) == 0)
            kernel.dimensions.push_back(dimension);
}

Home Homes::home_of(Value value) const {
    const Home* home = find(value);
    return home ? *home : Home{value, {dense_strides(graph_.type(value).shape)}};
}

bool Homes::is_view(const Node& node) const {
    return node.annotations.placement == Placement::View && !obstacle_to_view(graph_, node);
}

bool Homes::readers_accept(Value value, const Layout& layout) const {
    const Shape& shape = graph_.type(value).shape;
    return std::ranges::all_of(graph_.readers(value.node), [&](NodeId id) {
        const Node& reader = graph_.node(id);
        if (std::ranges::count(reader.operands, value) == 0) return true;
        if (reader.opcode == Opcode::UpdateRegion) return reader.operands[0] != value;
        if (!is_plain_reshape(graph_, reader)) return !is_hosts_work(graph_, reader) || is_dense(shape, layout);
        const std::optional<Layout> next = reshaped(layout, shape, reader.results[0].shape);
        return next && readers_accept({id}, *next);
    });
}

/// Says whether the value will be computed there.
bool Homes::move_in(Value value, const Home& home) {
    const Node& node = graph_.producer(value);
    if (find(value) || is_hosts_work(graph_, node) || node.is_constant() || is_fused(node) ||
        node.opcode == Opcode::UpdateRegion || (looks_into_operand(node) && is_view(node)) ||
        is_output(graph_, value) || !readers_accept(value, home.layout))
        return false;
    if (is_plain_reshape(graph_, node)) {
        const Value source = node.operands[0];
        const std::optional<Layout> layout = reshaped(home.layout, node.results[0].shape, graph_.type(source).shape);
        if (!is_view(node) || !layout || !move_in(source, {home.owner, *layout})) return false;
        free_.insert(node.id);
    }
    homes_[value] = home;
    return true;
}

void Homes::take_in_operands(const Node& node) {
    if (!is_view(node) || is_free(node) || looks_into_operand(node)) return;
    const Home home = home_of({node.id});
    if (node.opcode == Opcode::Reshape) {
        const Value source = node.operands[0];
        if (is_output(graph_, {node.id}) && move_in(source, {home.owner, {dense_strides(graph_.type(source).shape)}}))
            free_.insert(node.id);
        return;
    }
    const std::vector<Shape> corners = corners_of_operands(graph_, node);
    std::set<size_t>& held = held_[node.id];
    for (size_t i = 0; i < corners.size(); ++i)
        if (move_in(node.operands[i], {home.owner, layout_of_operand(node, corners[i], home.layout)})) held.insert(i);
    if (node.opcode != Opcode::Pad && node.opcode != Opcode::PadV2 && held.size() == corners.size())
        free_.insert(node.id);
}

void Homes::follow_operand(const Node& node) {
    if (is_free(node)) return;
    if (is_plain_reshape(graph_, node)) {
        const Home* source = find(node.operands[0]);
        if (!source) return;
        const Shape& from = graph_.type(node.operands[0]).shape;
        homes_[{node.id}] = {source->owner, reshaped(source->layout, from, node.results[0].shape).value()};
        free_.insert(node.id);
        return;
    }
    if (!looks_into_operand(node) || !is_view(node) || is_fused(graph_.producer(node.operands[0]))) return;
    const Home source = home_of(node.operands[0]);
    std::map<Value, Home> results;
    for (Value value{node.id}; value.result < node.results.size(); ++value.result) {
        results[value] = {source.owner, layout_of_result(graph_, value, source.layout)};
        if (!readers_accept(value, results[value].layout)) return;
    }
    homes_.merge(results);
    free_.insert(node.id);
}

}  // namespace Mln
