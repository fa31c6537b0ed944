// Slices a node's operands instead of its result, so that the rest is never computed.
//
//   SLICE(FULLY_CONNECTED(x, w), rows)   =>   FULLY_CONNECTED(SLICE(x, rows), w)
//   SLICE(ATTENTION(q, k, v), rows)      =>   ATTENTION(SLICE(q, rows), k, v)
#include <algorithm>

#include "graph/axis_groups.hpp"
#include "passes/permutation.hpp"
#include "passes/rewrite.hpp"
#include "passes/slices.hpp"

namespace Mln {
namespace {

/// For each axis of an operand, the axis of the result whose positions each depend only on the same one of it.
using Pairing = std::vector<std::optional<size_t>>;

/// As broadcasting pairs them, but for some axes of the operand, which are counted from its end.
Pairing aligned(size_t operand_rank, size_t result_rank, std::initializer_list<size_t> apart = {}) {
    Pairing pairing(operand_rank);
    for (size_t from_end = 1; from_end <= std::min(operand_rank, result_rank); ++from_end)
        if (std::ranges::count(apart, from_end) == 0) pairing[operand_rank - from_end] = result_rank - from_end;
    return pairing;
}

Pairing through_reshape(const Shape& from, const Shape& to) {
    Pairing pairing(from.size());
    for (const AxisGroup& group : axis_groups(from, to))
        if (group.from.of(from).size() == 1 && group.to.of(to).size() == 1) pairing[group.from.first] = group.to.first;
    return pairing;
}

Pairing pairing_of(const Graph& graph, const Node& node, size_t operand) {
    const Shape& shape = graph.type(node.operands[operand]).shape;
    const size_t own = shape.size(), rank = shape_of(node).size();
    if (graph.category(node.id) == Category::Elementwise) return aligned(own, rank);
    switch (node.opcode) {
        case Opcode::FullyConnected:
        case Opcode::LayerNorm:
        case Opcode::RmsNorm:
        case Opcode::L2Normalization: return operand == 0 ? aligned(own, rank, {1}) : Pairing(own);
        case Opcode::Softmax:
        case Opcode::LogSoftmax: return aligned(own, rank, {own - axes_in(node, "axis", own).front()});
        case Opcode::Attention:
            return operand == 1 || operand == 2 ? aligned(own, rank, {1, 2}) : aligned(own, rank, {1});
        case Opcode::BatchMatMul: {
            Pairing pairing = aligned(own, rank, {operand + 1});
            if (node.integer(operand == 0 ? "adjoint_left" : "adjoint_right") != 0)
                std::swap(pairing[own - 2], pairing[own - 1]);
            return pairing;
        }
        case Opcode::Transpose: {
            const Permutation places = inverse(permutation_of(node));
            return {places.begin(), places.end()};
        }
        case Opcode::Reshape:
            return product(shape) == product(shape_of(node)) ? through_reshape(shape, shape_of(node)) : Pairing(own);
        default: return Pairing(own);
    }
}

Attributes attributes_for(const Node& node, const Part& part) {
    if (node.opcode == Opcode::Reshape) return {{"shape", part.size}};
    if (node.opcode != Opcode::Attention || node.extents("causal").empty()) return {};
    return {{"causal", Shape{node.extents("causal")[0] + part.begin.end()[-2]}}};
}

/// A dimension that is found at run time has no value before that.
Refusal check_known_at(const Graph& graph, const Part& part, const Node& moment) {
    for (const NodeId id : graph.nodes(graph.region_of(moment.id), Opcode::ReadExtent)) {
        const auto uses = [&](const Index& index) { return index.uses(graph.node(id).text("dimension")); };
        if (!graph.precedes(id, moment.id) &&
            (std::ranges::any_of(part.begin, uses) || std::ranges::any_of(part.size, uses)))
            return refuse("the part follows from {}, which comes after {}", label(graph.node(id)), label(moment));
    }
    return accepted;
}

}  // namespace

Part part_of(const Node& slice) {
    return {slice.extents("begin"), slice.extents("size")};
}

std::optional<std::vector<Part>> operand_parts(const Graph& graph, const Node& node, const Part& part) {
    if (node.results.size() != 1) return std::nullopt;
    const Shape& whole = shape_of(node);
    Part reached{Shape(whole.size()), whole};
    std::vector<Part> parts;
    for (size_t operand = 0; operand < node.operands.size(); ++operand) {
        const Shape& shape = graph.type(node.operands[operand]).shape;
        const Pairing pairing = pairing_of(graph, node, operand);
        Part& own = parts.emplace_back(Part{Shape(shape.size()), shape});
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const std::optional<size_t> paired = pairing[axis];
            if (!paired || part.size[*paired] == whole[*paired] || shape[axis] == 1) continue;
            // Only a check at run time says that the two are equal, and that would be lost.
            if (shape[axis] != whole[*paired]) return std::nullopt;
            own.begin[axis] = reached.begin[*paired] = part.begin[*paired];
            own.size[axis] = reached.size[*paired] = part.size[*paired];
        }
    }
    return reached == part && part.size != whole ? std::optional(parts) : std::nullopt;
}

Refusal HoistSlice::check(const Graph& graph) const {
    const Node& cut = graph.node(slice);
    if (Refusal refusal = check_opcode(cut, {Opcode::Slice})) return refusal;
    const Node& producer = graph.producer(cut.operands[0]);
    if (producer.is_constant()) return refuse("{} is a constant", label(producer));
    if (!only_reader(graph, producer.id)) return refuse("{} has another reader", label(producer));
    if (!operand_parts(graph, producer, part_of(cut)))
        return refuse("{} does not work position by position along the axes that {} cuts", label(producer), label(cut));
    if (Refusal refusal = check_known_at(graph, part_of(cut), producer)) return refusal;
    return check_mergeable(graph, producer, cut);
}

NodeId HoistSlice::apply(Graph& graph) const {
    const Node &cut = graph.node(slice), &producer = graph.producer(cut.operands[0]);
    const std::vector<Part> parts = *operand_parts(graph, producer, part_of(cut));
    // The new nodes take the producer's place, where its operands still have the values that it read.
    Rewrite rewrite(graph, producer.id);
    std::vector<Value> operands = producer.operands;
    for (size_t i = 0; i < operands.size(); ++i)
        if (parts[i].size != graph.type(operands[i]).shape)
            operands[i] = rewrite.adopt(cut, {operands[i]}, {{"begin", parts[i].begin}, {"size", parts[i].size}});
    const Value result = rewrite.add_like(producer, std::move(operands), attributes_for(producer, part_of(cut)));
    return Rewrite(graph, slice).finish(result);
}

}  // namespace Mln
