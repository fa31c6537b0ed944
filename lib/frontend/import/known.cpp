#include "frontend/import/known.hpp"

#include <algorithm>

#include "frontend/checkpoint/elements.hpp"
#include "graph/lower.hpp"
#include "graph/lower_kernel.hpp"
#include "support/limits.hpp"

namespace Mln::Import {
namespace {

/// Enough for shapes, scales and tables of positions. Evaluating is slow.
constexpr int64_t most_elements = 1 << 16;

bool is_small(const TensorType& type) {
    return product(type.shape).constant().value_or(most_elements + 1) <= most_elements;
}

Numbers as_numbers(const Elements& elements) {
    return {elements.begin(), elements.end()};
}

}  // namespace

void KnownValues::note(NodeId id) {
    const Graph& graph = model_.graph;
    ignores_data_.resize(std::max<size_t>(ignores_data_.size(), id + 1));
    const Category category = graph.category(id);
    ignores_data_[id] =
        category != Category::Boundary && category != Category::Control &&
        std::ranges::all_of(graph.node(id).operands, [&](Value operand) { return ignores_data(operand.node); });
}

const Numbers* KnownValues::elements(Value value) {
    if (!ignores_data(value.node)) return nullptr;
    const std::vector<NodeId> pending =
        ancestry(model_.graph, value.node, [&](NodeId each) { return results_.contains(each); });
    Limits::shape_elements.check_total(computed_elements(pending), "a value that decides a shape takes too much work");
    for (const NodeId id : pending) results_[id] = evaluate(model_.graph.node(id));
    const std::vector<Numbers>& results = results_.at(value.node);
    return results.empty() ? nullptr : &results[value.result];
}

/// What evaluating these nodes in turn would compute.
int64_t KnownValues::computed_elements(std::span<const NodeId> ids) const {
    int64_t count = 0;
    std::set<NodeId> evaluated;
    const auto is_known = [&](Value operand) {
        const auto found = results_.find(operand.node);
        return found == results_.end() ? evaluated.contains(operand.node) : !found->second.empty();
    };
    for (const NodeId id : ids) {
        const Node& node = model_.graph.node(id);
        if (!std::ranges::all_of(node.results, is_small) || !std::ranges::all_of(node.operands, is_known)) continue;
        evaluated.insert(id);
        for (const TensorType& result : node.results) count += product(result.shape).evaluate({});
    }
    return count;
}

std::vector<Numbers> KnownValues::evaluate(const Node& node) const {
    if (!std::ranges::all_of(node.results, is_small) ||
        std::ranges::any_of(node.operands, [&](Value operand) { return results_.at(operand.node).empty(); }))
        return {};
    if (node.opcode == Opcode::Const) return {as_numbers(elements_of(node))};
    if (node.opcode == Opcode::Weight) return {as_numbers(decode(model_.checkpoint.tensors.at(node.text("key"))))};

    const LoweredKernel lowered = lower_alone(model_.graph, node.id);
    std::vector<Numbers> inputs;
    inputs.reserve(lowered.inputs.size());
    for (const Value input : lowered.inputs) inputs.push_back(results_.at(input.node)[input.result]);
    return evaluate_symbolically(lowered.kernel, model_.graph.ranges(), std::move(inputs))
        .value_or(std::vector<Numbers>{});
}

std::vector<NodeId> ancestry(const Graph& graph, NodeId id, const std::function<bool(NodeId)>& stop) {
    std::set<NodeId> found;  // While a model is imported, ids are in the order of creation.
    for (std::vector pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        pending.pop_back();
        if (stop(next) || !found.insert(next).second) continue;
        for (const Value operand : graph.node(next).operands) pending.push_back(operand.node);
    }
    return {found.begin(), found.end()};
}

}  // namespace Mln::Import
