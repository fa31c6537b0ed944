// Each function here reads one node as something done to the scores that its operand holds. Exporters reshape scores
// between those steps, to fold heads into the batch and back, and that is looked through.
#include "passes/spelled_attention.hpp"

#include <algorithm>
#include <numeric>

#include "passes/permutation.hpp"

namespace Mln {
namespace {

using Found = std::optional<SpelledAttention>;

/// Between the first product and the softmax. It bounds the search, which tries both operands of each ADD.
constexpr int most_score_steps = 10;

bool swaps_last_axes(const Node& node) {
    const size_t rank = node.opcode == Opcode::Transpose ? shape_of(node).size() : 0;
    return rank > 1 && permutation_of(node) == swapping_last_axes(rank);
}

bool keeps_rows(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Reshape) return false;
    const Shape &from = graph.type(node.operands[0]).shape, &to = shape_of(node);
    return !from.empty() && !to.empty() && from.back() == to.back() && product(from) == product(to);
}

Found scores_of(const Graph& graph, Value value, int steps);

/// c * cap * tanh(s / cap) is a softcap of c * cap on c * s. An added mask would have to be scaled too.
Found scaled_scores(const Graph& graph, const Scaled& scaled, int steps) {
    Found found = scores_of(graph, scaled.value, steps);
    const auto is_added = [&](const ScoreMask& mask) { return graph.type(mask.value).dtype != DType::Bool; };
    if (!found || scaled.factor < 0 || std::ranges::any_of(found->masks, is_added)) return std::nullopt;
    found->scale *= scaled.factor;
    found->softcap *= scaled.factor;
    if (found->fill) *found->fill *= scaled.factor;
    return found;
}

Found capped_scores(const Graph& graph, const Node& tanh, int steps) {
    Found found = scores_of(graph, tanh.operands[0], steps);
    if (!found || found->softcap > 0 || !found->masks.empty()) return std::nullopt;
    found->softcap = 1;
    return found;
}

Found transposed_scores(const Graph& graph, const Node& transpose, int steps) {
    Found found = scores_of(graph, transpose.operands[0], steps);
    if (!found || !found->masks.empty() || found->products != graph.type(transpose.operands[0]).shape)
        return std::nullopt;
    std::swap(found->queries, found->keys);
    found->products = shape_of(transpose);
    return found;
}

Found added_scores(const Graph& graph, const Node& sum, int steps) {
    for (size_t side = 0; side < (sum.opcode == Opcode::Add ? 2 : 1); ++side) {
        const Value scores = sum.operands[side], mask = sum.operands[1 - side];
        Found found = graph.type(scores).shape == shape_of(sum) ? scores_of(graph, scores, steps) : std::nullopt;
        if (!found) continue;
        if (uniform_value(graph, mask) != 0) found->masks.push_back({mask, sum.opcode == Opcode::Sub, shape_of(sum)});
        return found;
    }
    return std::nullopt;
}

Found selected_scores(const Graph& graph, const Node& select, int steps) {
    const Value condition = select.operands[0];
    if (select.opcode == Opcode::Select && graph.type(condition).shape != shape_of(select)) return std::nullopt;
    for (const size_t side : {1, 2}) {
        const Value scores = select.operands[side];
        const std::optional<double> fill = uniform_value(graph, select.operands[3 - side]);
        Found found =
            fill && graph.type(scores).shape == shape_of(select) ? scores_of(graph, scores, steps) : std::nullopt;
        if (!found || found->fill.value_or(*fill) != *fill) continue;
        found->fill = fill;
        found->masks.push_back({condition, side == 2, shape_of(select)});
        return found;
    }
    return std::nullopt;
}

Found scores_made_by(const Graph& graph, const Node& node, int steps) {
    if (const std::optional<Scaled> scaled = as_scaled(graph, node)) return scaled_scores(graph, *scaled, steps);
    if (keeps_rows(graph, node)) return scores_of(graph, node.operands[0], steps);
    if (swaps_last_axes(node)) return transposed_scores(graph, node, steps);
    switch (node.opcode) {
        case Opcode::Tanh: return capped_scores(graph, node, steps);
        case Opcode::Add:
        case Opcode::Sub: return added_scores(graph, node, steps);
        case Opcode::Select:
        case Opcode::SelectV2: return selected_scores(graph, node, steps);
        case Opcode::BatchMatMul:
            if (node.integer("wide_result") != 0) return std::nullopt;
            return SpelledAttention{.queries = {node.operands[0], node.integer("adjoint_left") != 0},
                                    .keys = {node.operands[1], node.integer("adjoint_right") == 0},
                                    .products = shape_of(node)};
        default: return std::nullopt;
    }
}

Found scores_of(const Graph& graph, Value value, int steps) {
    const Node& node = graph.producer(value);
    Found found = steps > 0 && !node.is_constant() ? scores_made_by(graph, node, steps - 1) : std::nullopt;
    if (found) found->members.insert(node.id);
    return found;
}

/// The test of SELECT(NOT_EQUAL(p, p), 0, p), which is how PyTorch keeps rows that see no key from being NaN.
const Node* test_for_nan(const Graph& graph, const Node& select) {
    if (select.opcode != Opcode::SelectV2 && select.opcode != Opcode::Select) return nullptr;
    const Node& test = graph.producer(select.operands[0]);
    const Value kept = select.operands[2];
    const bool has_form = test.opcode == Opcode::NotEqual && test.operands == std::vector{kept, kept} &&
                          uniform_value(graph, select.operands[1]) == 0 && graph.type(kept).shape == shape_of(select);
    return has_form ? &test : nullptr;
}

Found probabilities_of(const Graph& graph, Value value) {
    Members members;
    bool zero_nan_rows = false;
    const Node* node = &graph.producer(value);
    while (node->opcode != Opcode::Softmax) {
        const Node* test = test_for_nan(graph, *node);
        if (!test && !keeps_rows(graph, *node)) return std::nullopt;
        members.insert({node->id, test ? test->id : node->id});
        zero_nan_rows = zero_nan_rows || test;
        node = &graph.producer(node->operands.back());
    }
    const size_t rank = shape_of(*node).size();
    if (axes_in(*node, "axis", rank).front() + 1 != rank) return std::nullopt;
    Found found = scores_of(graph, node->operands[0], most_score_steps);
    if (!found) return std::nullopt;
    found->members.merge(members);
    found->members.insert(node->id);
    found->zero_nan_rows = zero_nan_rows;
    found->probabilities = graph.type(value).shape;
    return found;
}

}  // namespace

std::vector<size_t> swapping_last_axes(size_t rank) {
    std::vector<size_t> permutation(rank);
    std::iota(permutation.begin(), permutation.end(), 0);
    std::swap(permutation[rank - 2], permutation[rank - 1]);
    return permutation;
}

// The product is P V, or the transpose of that: V^T P^T.
std::optional<SpelledAttention> find_attention(const Graph& graph, const Node& mix) {
    if (mix.opcode != Opcode::BatchMatMul || mix.integer("wide_result") != 0) return std::nullopt;
    const std::array adjoint{mix.integer("adjoint_left") != 0, mix.integer("adjoint_right") != 0};
    for (const size_t side : {0, 1}) {
        const bool swapped = side == 1;
        const Node& operand = graph.producer(mix.operands[side]);
        const bool is_transpose = swaps_last_axes(operand);
        if ((adjoint[side] != is_transpose) != swapped) continue;
        Found found = probabilities_of(graph, is_transpose ? operand.operands[0] : mix.operands[side]);
        if (!found) continue;
        found->members.insert({mix.id, operand.id});
        found->values = {mix.operands[1 - side], adjoint[1 - side] != swapped};
        found->swapped = swapped;
        return found;
    }
    return std::nullopt;
}

}  // namespace Mln
