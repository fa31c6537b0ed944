// g(f(x))   =>   CONCATENATION(g(f(SLICE(x, first half))), g(f(SLICE(x, second half))))
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "passes/axis_roles.hpp"
#include "passes/batch_slices.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

bool divides(int64_t slices, const Shape& shape) {
    const int64_t items = shape.empty() ? 0 : shape.front().constant().value_or(0);
    return items > 0 && items % slices == 0;
}

Shape slice_of(Shape shape, int64_t slices) {
    shape.front() = shape.front() / slices;
    return shape;
}

/// Whether the operand has the result's first axis.
bool has_first_axis(const Graph& graph, const Node& node, Value operand) {
    const Shape &own = graph.type(operand).shape, &result = shape_of(node);
    return own.size() == result.size() && own.front() == result.front();
}

/// An operand is cut unless it is broadcast along the axis.
std::optional<Slicing> with_broadcasting(const Graph& graph, const Node& node) {
    Slicing slicing;
    for (const Value operand : node.operands) {
        const Shape& own = graph.type(operand).shape;
        slicing.is_cut.push_back(has_first_axis(graph, node, operand));
        if (!slicing.is_cut.back() && own.size() >= shape_of(node).size() && own.front() != 1) return std::nullopt;
    }
    return slicing;
}

/// The first `count` operands are cut, and the others are weights or the like.
std::optional<Slicing> of_first_operands(const Graph& graph, const Node& node, size_t count = 1) {
    Slicing slicing{std::vector(node.operands.size(), false)};
    for (size_t i = 0; i < count; ++i) {
        const Shape& own = graph.type(node.operands[i]).shape;
        if (own.size() < 2 || own.front() != shape_of(node).front()) return std::nullopt;
        slicing.is_cut[i] = true;
    }
    return slicing;
}

/// For a node whose attributes name its axes, and leave the first alone.
std::optional<Slicing> by_roles(const Graph& graph, const Node& node, int64_t slices) {
    const std::optional<AxisRoles> roles = axis_roles(graph, node);
    if (!roles || node.opcode == Opcode::InstanceNorm) return std::nullopt;
    std::optional<Slicing> slicing = of_first_operands(graph, node, roles->operands);
    if (!slicing) return std::nullopt;
    const size_t rank = graph.type(node.operands[0]).shape.size();
    if (!roles->chosen.empty() && std::ranges::count(axes_in(node, roles->chosen, rank), 0) > 0) return std::nullopt;
    for (const std::string& name : roles->lists) {
        const Shape& list = node.extents(name);
        if (list.size() != rank) return std::nullopt;
        if (name == "size" || name == "shape")
            slicing->changes[name] = slice_of(list, slices);
        else if (list.front() != (name == "strides" || name == "multiples" ? 1 : 0))
            return std::nullopt;
    }
    return slicing;
}

/// The nodes that are computed in slices, in order.
std::vector<NodeId> members_of(const Graph& graph, const SliceBatch& step) {
    std::set<NodeId> needed{step.last};
    std::vector<NodeId> members;
    const std::vector<NodeId> all = graph.nodes(graph.region_of(step.last));
    for (const NodeId id : std::ranges::subrange(all.rbegin(), all.rend())) {
        const Node& node = graph.node(id);
        const std::optional<Slicing> slicing =
            needed.contains(id) ? slicing_of(graph, node, step.slices) : std::nullopt;
        if (!slicing) continue;
        members.push_back(id);
        for (size_t i = 0; i < node.operands.size(); ++i)
            if (slicing->is_cut[i]) needed.insert(node.operands[i].node);
    }
    std::ranges::reverse(members);
    return members;
}

/// Adds the members' copies for one slice, and gives them by their originals.
std::map<Value, Value> add_slice(Graph& graph, const SliceBatch& step, std::span<const NodeId> members, int64_t slice) {
    Rewrite rewrite(graph, step.last);
    std::map<Value, Value> copies;
    const auto cut = [&](Value whole, const Node& reader) {
        if (copies.contains(whole)) return copies.at(whole);
        const Shape size = slice_of(graph.type(whole).shape, step.slices);
        Shape begin(size.size(), 0);
        begin.front() = size.front() * slice;
        const Node model{.opcode = Opcode::Slice,
                         .attributes = {{"begin", begin}, {"size", size}},
                         .path = reader.path,
                         .origins = reader.origins,
                         .annotations = reader.annotations};
        return copies[whole] = rewrite.add_like(model, {whole});
    };
    for (const NodeId id : members) {
        const Node& node = graph.node(id);
        const Slicing slicing = slicing_of(graph, node, step.slices).value_or(Slicing{});
        std::vector<Value> operands = node.operands;
        for (size_t i = 0; i < operands.size(); ++i)
            if (slicing.is_cut.at(i)) operands[i] = cut(operands[i], node);
        copies[{id}] = rewrite.add_like(node, std::move(operands), slicing.changes);
    }
    return copies;
}

}  // namespace

std::optional<Slicing> slicing_of(const Graph& graph, const Node& node, int64_t slices) {
    if (node.results.size() != 1 || node.operands.empty() || node.is_constant() || !is_dataflow(graph, node.id) ||
        node.annotations.placement != Placement::Own || !divides(slices, shape_of(node)) ||
        check_rewritable(graph, node))
        return std::nullopt;
    const size_t rank = shape_of(node).size();
    const auto only_if = [](bool holds, const std::optional<Slicing>& slicing) {
        return holds ? slicing : std::nullopt;
    };
    if (graph.category(node.id) == Category::Elementwise) return with_broadcasting(graph, node);
    switch (node.opcode) {
        case Opcode::Conv2D:
        case Opcode::DepthwiseConv2D:
        case Opcode::AveragePool2D:
        case Opcode::MaxPool2D:
        case Opcode::ResizeBilinear:
        case Opcode::ResizeNearestNeighbor:
        case Opcode::FullyConnected: return of_first_operands(graph, node);
        case Opcode::LayerNorm:
        case Opcode::RmsNorm:
            return only_if(graph.type(node.operands[1]).shape.size() < rank, of_first_operands(graph, node));
        case Opcode::BatchMatMul: return only_if(rank > 2, with_broadcasting(graph, node));
        case Opcode::Attention: return only_if(rank > 3, with_broadcasting(graph, node));
        case Opcode::Transpose:
            return only_if(node.extents("permutation").front() == 0, of_first_operands(graph, node));
        case Opcode::Reshape: {
            const Shape& source = graph.type(node.operands[0]).shape;
            return only_if(divides(slices, source) && product(source) == product(shape_of(node)),
                           Slicing{{true}, {{"shape", slice_of(shape_of(node), slices)}}});
        }
        default: return by_roles(graph, node, slices);
    }
}

Refusal SliceBatch::check(const Graph& graph) const {
    if (slices < 2 || slices > most_slices) return refuse("there must be from 2 to {} slices", most_slices);
    if (!slicing_of(graph, graph.node(last), slices))
        return refuse("{} cannot be computed in {} slices", label(graph.node(last)), slices);
    const std::vector<NodeId> listed = members_of(graph, *this);
    const std::set<NodeId> members(listed.begin(), listed.end());
    for (const NodeId id : members) {
        const Node& node = graph.node(id);
        const Slicing slicing = slicing_of(graph, node, slices).value_or(Slicing{});
        for (size_t i = 0; i < node.operands.size(); ++i) {
            const Node& source = graph.producer(node.operands[i]);
            if (!slicing.is_cut.at(i) && members.contains(source.id))
                return refuse("{} needs all of {}", label(node), label(source));
            // A later update in place may count on its readers' having run.
            if (source.opcode == Opcode::UpdateRegion || (source.opcode == Opcode::Input && source.integer("state")))
                return refuse("{} reads state", label(node));
        }
        for (const NodeId reader : graph.readers(id))
            if (!members.contains(reader) && !graph.precedes(last, reader))
                return refuse("{} needs all of {}", label(graph.node(reader)), label(node));
    }
    return accepted;
}

void SliceBatch::apply(Graph& graph) const {
    const std::vector<NodeId> members = members_of(graph, *this);
    std::vector<std::map<Value, Value>> copies;
    copies.reserve(slices);
    for (int64_t slice = 0; slice < slices; ++slice) copies.push_back(add_slice(graph, *this, members, slice));
    // Once the members after it are gone, whatever still reads a member needs all of it.
    const std::vector<NodeId> order = graph.nodes(graph.region_of(last));
    const auto next = std::ranges::find(order, last) + 1;
    for (const NodeId id : std::ranges::subrange(members.rbegin(), members.rend())) {
        if (!graph.readers(id).empty()) {
            const Node& node = graph.node(id);
            Node whole{.opcode = Opcode::Concatenation,
                       .attributes = {{"axis", int64_t{0}}},
                       .name = node.name,
                       .path = node.path,
                       .origins = node.origins,
                       .annotations = node.annotations};
            for (const std::map<Value, Value>& slice : copies) whole.operands.push_back(slice.at({id}));
            graph.replace_uses({id}, {graph.insert_before(*next, std::move(whole))});
        }
        graph.erase(id);
    }
}

}  // namespace Mln
