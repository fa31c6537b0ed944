// Moves a reshape behind one of its readers. It stays as well if it has others.
//
//   ADD(RESHAPE(x, s), y)                               =>   RESHAPE(ADD(x, RESHAPE(y, shape of x)), s)
//   TRANSPOSE(RESHAPE(x of [c, h, w], [c, h * w]), p)   =>   RESHAPE(TRANSPOSE(x, [1, 2, 0]), [h * w, c])
#include <algorithm>

#include "graph/axis_groups.hpp"
#include "passes/permutation.hpp"
#include "passes/reshapes.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// The permutation of the reshape's operand that does the same, if the transpose moves each group of axes as a whole.
std::optional<Permutation> permutation_before(const Shape& from, const Shape& to, const Permutation& permutation) {
    const Permutation places = inverse(permutation);
    std::multimap<size_t, AxisRun> by_place;
    for (const AxisGroup& group : axis_groups(from, to)) {
        for (size_t axis = group.to.first + 1; axis < group.to.last; ++axis)
            if (places[axis] != places[axis - 1] + 1) return std::nullopt;
        by_place.emplace(group.to.first == group.to.last ? 0 : places[group.to.first], group.from);
    }
    Permutation before;
    for (const auto& [place, run] : by_place)
        for (size_t axis = run.first; axis < run.last; ++axis) before.push_back(axis);
    return before;
}

/// An operand of the elementwise reader, as it broadcasts before the reshape.
Value unreshaped(const Graph& graph, Rewrite& rewrite, Value operand, const Node& reshape) {
    const Shape &own = graph.type(operand).shape, &from = graph.type(reshape.operands[0]).shape;
    if (product(own) == 1 && own.size() <= from.size()) return operand;
    const Shape shape = *regrouped(own, shape_of(reshape), from);
    const Node& producer = graph.producer(operand);
    const bool is_undone = producer.opcode == Opcode::Reshape && graph.type(producer.operands[0]).shape == shape;
    return is_undone && !check_mergeable(graph, producer, reshape) ? producer.operands[0]
                                                                   : rewrite.reshape(operand, shape);
}

}  // namespace

Refusal SinkReshape::check(const Graph& graph) const {
    const Node &sunk = graph.node(reshape), &passed = graph.node(reader);
    if (Refusal refusal = check_opcode(sunk, {Opcode::Reshape})) return refusal;
    if (!graph.readers(reshape).contains(reader)) return refuse("{} does not read {}", label(passed), label(sunk));
    const Shape &from = graph.type(sunk.operands[0]).shape, &to = shape_of(sunk);
    if (product(from) != product(to) || product(to) == 0)
        return refuse("{} is empty, or has a size that is checked at run time", label(sunk));
    if (passed.opcode == Opcode::Transpose) {
        if (!permutation_before(from, to, permutation_of(passed)))
            return refuse("{} parts axes that {} makes", label(passed), label(sunk));
    } else {
        if (graph.category(reader) != Category::Elementwise)
            return refuse("{} is neither elementwise nor a TRANSPOSE", label(passed));
        if (shape_of(passed) != to) return refuse("{} broadcasts {}", label(passed), label(sunk));
        for (const Value operand : passed.operands)
            if (!regrouped(graph.type(operand).shape, to, from))
                return refuse("operand {} of {} varies along only some of the axes that {} makes", text_of(operand),
                              label(passed), label(sunk));
    }
    return check_mergeable(graph, sunk, passed);
}

SinkReshape::Made SinkReshape::apply(Graph& graph) const {
    const Node &sunk = graph.node(reshape), &passed = graph.node(reader);
    Rewrite rewrite(graph, reader);
    std::vector<Value> operands = passed.operands;
    Attributes changes;
    if (passed.opcode == Opcode::Transpose) {
        operands = sunk.operands;
        changes["permutation"] =
            as_attribute(*permutation_before(graph.type(operands[0]).shape, shape_of(sunk), permutation_of(passed)));
    } else {
        for (Value& operand : operands)
            operand = operand.node == reshape ? sunk.operands[0] : unreshaped(graph, rewrite, operand, sunk);
    }
    const Value result = rewrite.add_like(passed, std::move(operands), changes);
    return {result.node, rewrite.finish(rewrite.adopt(sunk, {result}, {{"shape", shape_of(passed)}}))};
}

}  // namespace Mln
