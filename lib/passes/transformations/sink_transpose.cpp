// Moves a transpose behind one of its readers. It stays as well if it has others.
//
//   ADD(TRANSPOSE(x, p), TRANSPOSE(y, p))   =>   TRANSPOSE(ADD(x, y), p)
//   MUL(TRANSPOSE(x, p), c)                 =>   TRANSPOSE(MUL(x, TRANSPOSE(c, inverse of p)), p)
//   MEAN(TRANSPOSE(x, p), axes)             =>   TRANSPOSE(MEAN(x, p[axes]), what is left of p)
#include <algorithm>

#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

bool reduces_axes(const Node& node) {
    return node.opcode == Opcode::Mean || node.opcode == Opcode::Sum || node.opcode == Opcode::ReduceMax;
}

/// The axes of the transpose's source that are reduced, in the order in which the reduction sees them.
std::vector<size_t> reduced_source_axes(const Node& reduction, const Permutation& permutation) {
    const std::vector<size_t> listed = axes_in(reduction, "axes", permutation.size());
    const std::set<size_t> axes(listed.begin(), listed.end());
    return permute(permutation, {axes.begin(), axes.end()});
}

/// An operand of an elementwise reader, with its axes in the order of the source of `transpose`.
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
    if (reduces_axes(reader)) {
        if (reader.annotations.policy.exact && !std::ranges::is_sorted(reduced_source_axes(reader, permutation)))
            return refuse("{} is exact, and would take its elements in another order", label(reader));
    } else if (graph.category(reader.id) != Category::Elementwise || reader.results.size() != 1) {
        return refuse("{} is neither elementwise nor a MEAN, SUM or REDUCE_MAX", label(reader));
    } else if (shape_of(reader).size() != permutation.size()) {
        return refuse("{} broadcasts the transpose to a higher rank", label(reader));
    }
    return check_rewritable(graph, reader);
}

Permutation SinkTranspose::permutation_after(const Node& reader, const Permutation& permutation) {
    if (shape_of(reader).size() == permutation.size()) return permutation;
    const std::vector<size_t> reduced = reduced_source_axes(reader, permutation);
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
    return check_mergeable(graph, sunk, passed);
}

NodeId SinkTranspose::apply(Graph& graph) const {
    const Node& sunk = graph.node(transpose);
    const Node& passed = graph.node(reader);
    const Permutation permutation = permutation_of(sunk);
    Rewrite rewrite(graph, reader);

    std::vector<Value> operands;
    operands.reserve(passed.operands.size());
    for (const Value operand : passed.operands) operands.push_back(untransposed(graph, rewrite, operand, sunk));
    Attributes changes;
    if (reduces_axes(passed)) {
        std::vector<size_t> axes = reduced_source_axes(passed, permutation);
        std::ranges::sort(axes);
        changes["axes"] = as_attribute(axes);
    }
    const Value result = rewrite.add_like(passed, std::move(operands), changes);

    const Permutation after = permutation_after(passed, permutation);
    if (is_identity(after)) return rewrite.finish(result);
    return rewrite.finish(rewrite.add_like(sunk, {result}, {{"permutation", as_attribute(after)}}));
}

}  // namespace Mln
