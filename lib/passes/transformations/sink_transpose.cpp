// Moves a transpose behind one of its readers. It stays as well if it has others.
//
//   ADD(TRANSPOSE(x, p), TRANSPOSE(y, p))   =>   TRANSPOSE(ADD(x, y), p)
//   MUL(TRANSPOSE(x, p), c)                 =>   TRANSPOSE(MUL(x, TRANSPOSE(c, inverse of p)), p)
//   MEAN(TRANSPOSE(x, p), axes)             =>   TRANSPOSE(MEAN(x, p[axes]), what is left of p)
//   PAD(TRANSPOSE(x, p), amounts)           =>   TRANSPOSE(PAD(x, amounts[inverse of p]), p)
#include <algorithm>

#include "passes/axis_roles.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// Whether the reader would go through the elements that it combines in the same order.
bool keeps_order(const Node& reader, const AxisRoles& roles, const Permutation& permutation) {
    if (reader.opcode == Opcode::InstanceNorm) return false;
    return !roles.reduces || std::ranges::is_sorted(chosen_source_axes(reader, roles, permutation));
}

/// An operand of the reader, with its axes in the order of the source of `transpose`.
Value untransposed(const Graph& graph, Rewrite& rewrite, Value operand, const Node& transpose) {
    const Permutation permutation = permutation_of(transpose);
    const Node& producer = graph.producer(operand);
    if (producer.opcode == Opcode::Transpose && permutation_of(producer) == permutation &&
        !check_mergeable(graph, producer, transpose))
        return producer.operands[0];
    if (product(graph.type(operand).shape) == 1) return operand;

    const Permutation back = inverse(permutation);
    const Shape aligned = padded(graph.type(operand).shape, permutation.size());
    if (moves_only_unit_axes(permutation, aligned)) return rewrite.reshape(operand, permute(aligned, back));
    return rewrite.add(Opcode::Transpose, {rewrite.reshape(operand, aligned)}, {{"permutation", as_attribute(back)}});
}

}  // namespace

Refusal SinkTranspose::check_reader(const Graph& graph, const Node& reader, const Permutation& permutation) {
    const std::optional<AxisRoles> roles = axis_roles(graph, reader);
    if (!roles) return refuse("{} needs its axes in their order", label(reader));
    if (reader.annotations.policy.exact && !keeps_order(reader, *roles, permutation))
        return refuse("{} is exact, and would take its elements in another order", label(reader));
    if (!roles->reduces && shape_of(reader).size() != permutation.size())
        return refuse("{} broadcasts the transpose to a higher rank", label(reader));
    return check_rewritable(graph, reader);
}

Permutation SinkTranspose::permutation_after(const Graph& graph, const Node& reader, const Permutation& permutation) {
    if (shape_of(reader).size() == permutation.size()) return permutation;
    const std::vector<size_t> reduced = chosen_source_axes(reader, axis_roles(graph, reader).value(), permutation);
    Permutation left;
    for (const size_t axis : permutation) {
        const auto reduced_before = std::ranges::count_if(reduced, [&](size_t each) { return each < axis; });
        if (std::ranges::count(reduced, axis) == 0) left.push_back(axis - static_cast<size_t>(reduced_before));
    }
    return left;
}

Refusal SinkTranspose::check(const Graph& graph) const {
    const Node& sunk = graph.node(transpose);
    const Node& passed = graph.node(reader);
    if (Refusal refusal = check_opcode(sunk, {Opcode::Transpose})) return refusal;
    if (!graph.readers(transpose).contains(reader)) return refuse("{} does not read {}", label(passed), label(sunk));
    if (Refusal refusal = check_reader(graph, passed, permutation_of(sunk))) return refusal;
    const auto laid_out = std::span(passed.operands).first(axis_roles(graph, passed)->operands);
    if (std::ranges::count(laid_out, Value{transpose}) == 0)
        return refuse("{} does not take its axes from {}", label(passed), label(sunk));
    return check_mergeable(graph, sunk, passed);
}

NodeId SinkTranspose::apply(Graph& graph) const {
    const Node& sunk = graph.node(transpose);
    const Node& passed = graph.node(reader);
    const Permutation permutation = permutation_of(sunk);
    Rewrite rewrite(graph, reader);

    const AxisRoles roles = axis_roles(graph, passed).value();
    std::vector<Value> operands = passed.operands;
    for (Value& operand : std::span(operands).first(roles.operands))
        operand = untransposed(graph, rewrite, operand, sunk);
    const Value result =
        rewrite.add_like(passed, std::move(operands), attributes_for_source(passed, roles, permutation));

    const Permutation after = permutation_after(graph, passed, permutation);
    if (is_identity(after)) return rewrite.finish(result);
    return rewrite.finish(rewrite.adopt(sunk, {result}, {{"permutation", as_attribute(after)}}));
}

}  // namespace Mln
