// Makes an ATTENTION of two products around a softmax, with the scales, the softcap and the masks between them.
//
//   BATCH_MATMUL(SOFTMAX(BATCH_MATMUL(q * a, k * b) * c + mask), v)
//     =>   ATTENTION(q, TRANSPOSE(k), v, mask, scale = a * b * c)
#include <algorithm>
#include <cmath>

#include "graph/axis_groups.hpp"
#include "passes/permutation.hpp"
#include "passes/recognition.hpp"
#include "passes/spelled_attention.hpp"

namespace Mln {
namespace {

Shape batch_of(const Shape& shape) {
    return {shape.begin(), shape.end() - std::min<ptrdiff_t>(std::ssize(shape), 2)};
}

/// `batch` with the last two axes of `shape`.
Shape with_batch(const Shape& shape, Shape batch) {
    batch.insert(batch.end(), shape.end() - std::min<ptrdiff_t>(std::ssize(shape), 2), shape.end());
    return batch;
}

/// For an operand that broadcasts to scores of one shape, its shape where their batch is another.
std::optional<Shape> rebatched(const Shape& operand, const Shape& scores, const Shape& batch) {
    if (batch_of(scores) == batch) return operand;
    const std::optional<Shape> own = regrouped(batch_of(operand), batch_of(scores), batch);
    return own ? std::optional(with_batch(padded(operand, 2), *own)) : std::nullopt;
}

bool can_have_batch(const Graph& graph, const SpelledAttention& found, const Shape& batch) {
    const auto fits = [&](Value operand, const Shape& scores) {
        const bool same_matrices = with_batch(scores, {}) == with_batch(found.products, {});
        return same_matrices && rebatched(graph.type(operand).shape, scores, batch);
    };
    return fits(found.queries.value, found.products) && fits(found.keys.value, found.products) &&
           fits(found.values.value, found.probabilities) &&
           std::ranges::all_of(found.masks, [&](const ScoreMask& mask) { return fits(mask.value, mask.scores); });
}

/// Of the batches that the scores pass through, one that suits all operands. One to which the result is reshaped is
/// best: the heads were folded into the batch, and those reshapes then cancel.
std::optional<Shape> common_batch(const Graph& graph, const SpelledAttention& found, const Node& mix) {
    if (batch_of(shape_of(mix)) != batch_of(found.probabilities)) return std::nullopt;
    std::vector<Shape> shapes{found.probabilities, found.products};
    for (const ScoreMask& mask : found.masks) shapes.push_back(mask.scores);
    if (const std::optional<NodeId> id = only_reader(graph, mix.id)) {
        const Node& reader = graph.node(*id);
        if (reader.opcode == Opcode::Reshape && with_batch(shape_of(reader), {}) == with_batch(shape_of(mix), {}) &&
            product(shape_of(reader)) == product(shape_of(mix)))
            shapes.insert(shapes.begin(), shape_of(reader));
    }
    for (const Shape& shape : shapes)
        if (can_have_batch(graph, found, batch_of(shape))) return batch_of(shape);
    return std::nullopt;
}

/// The nodes that lead from the deepest scale of queries or keys to the product, through transposes and reshapes.
/// They are in reverse order, and nothing else reads them.
std::vector<NodeId> scaling_path(const Graph& graph, Value value, const Node& mix) {
    std::vector<NodeId> path;
    size_t needed = 0;
    while (graph.readers(value.node).size() == 1) {
        const Node& node = graph.producer(value);
        const std::optional<Scaled> scaled = as_scaled(graph, node);
        const bool lays_out = node.opcode == Opcode::Transpose || node.opcode == Opcode::Reshape;
        if ((!scaled && !lays_out) || node.is_constant() || check_rewritable(graph, node) ||
            check_same_policy(node, mix))
            break;
        path.push_back(node.id);
        if (scaled) needed = path.size();
        value = scaled ? scaled->value : node.operands[0];
    }
    path.resize(needed);
    return path;
}

double whole_scale(const Graph& graph, const SpelledAttention& found, const Node& mix) {
    double scale = found.scale;
    for (const Value operand : {found.queries.value, found.keys.value})
        for (const NodeId id : scaling_path(graph, operand, mix))
            if (const std::optional<Scaled> scaled = as_scaled(graph, graph.node(id))) scale *= scaled->factor;
    return scale;
}

/// Adds the nodes that bring the operands into the form that ATTENTION takes.
struct Operands {
    const Graph& graph;
    Rewrite& rewrite;
    Shape batch;

    /// The scales on the path join `members`.
    Value unscaled(Value value, const std::vector<NodeId>& path, Members& members) const {
        for (auto id = path.rbegin(); id != path.rend(); ++id) {
            const Node& node = graph.node(*id);
            const std::optional<Scaled> scaled = as_scaled(graph, node);
            if (id == path.rbegin()) value = scaled->value;
            if (scaled)
                members.insert(*id);
            else
                value = rewrite.add_like(node, {value});
        }
        return value;
    }

    Value swapped(Value value) const {
        const Permutation permutation = swapping_last_axes(graph.type(value).shape.size());
        return rewrite.add(Opcode::Transpose, {value}, {{"permutation", as_attribute(permutation)}});
    }

    Value in_batch(Value value, const Shape& scores) const {
        return rewrite.reshape(value, *rebatched(graph.type(value).shape, scores, batch));
    }

    Value of(const Matrices& matrices, const Shape& scores) const {
        return in_batch(matrices.swapped ? swapped(matrices.value) : matrices.value, scores);
    }

    Value of(const ScoreMask& mask) const {
        const Opcode negation = graph.type(mask.value).dtype == DType::Bool ? Opcode::LogicalNot : Opcode::Neg;
        return in_batch(mask.negated ? rewrite.add(negation, {mask.value}) : mask.value, mask.scores);
    }
};

}  // namespace

Refusal RecognizeAttention::check(const Graph& graph) const {
    const Node& mix = graph.node(last);
    const std::optional<SpelledAttention> found = find_attention(graph, mix);
    if (!found) return refuse("{} does not weigh values by the softmax of a product", label(mix));
    if (Refusal refusal = check_replaceable(graph, found->members, last)) return refusal;
    if (!graph.ranges().proves_at_most(1, found->products.back()) || product(found->products) == 0)
        return refuse("{} may have no keys", label(mix));
    if (!std::isnormal(static_cast<float>(whole_scale(graph, *found, mix))))
        return refuse("the scales before {} multiply to more or less than f32 holds", label(mix));
    if (!common_batch(graph, *found, mix)) return refuse("the operands before {} have no batch in common", label(mix));
    return accepted;
}

void RecognizeAttention::apply(Graph& graph) const {
    const Node& mix = graph.node(last);
    SpelledAttention found = *find_attention(graph, mix);
    Node node{Opcode::Attention,
              {},
              {{"scale", whole_scale(graph, found, mix)},
               {"softcap", found.softcap},
               {"zero_nan_rows", int64_t{found.zero_nan_rows}}}};
    if (found.fill) node.attributes["fill"] = *found.fill;

    Rewrite rewrite(graph, last);
    const Operands operands{graph, rewrite, *common_batch(graph, found, mix)};
    const std::vector<NodeId> query_path = scaling_path(graph, found.queries.value, mix);
    const std::vector<NodeId> key_path = scaling_path(graph, found.keys.value, mix);
    found.queries.value = operands.unscaled(found.queries.value, query_path, found.members);
    found.keys.value = operands.unscaled(found.keys.value, key_path, found.members);
    node.operands = {operands.of(found.queries, found.products), operands.of(found.keys, found.products),
                     operands.of(found.values, found.probabilities)};
    for (const ScoreMask& mask : found.masks) node.operands.push_back(operands.of(mask));

    const Value result = add_in_place_of(graph, rewrite, found.members, node);
    replace_with_ancestry(graph, last,
                          rewrite.reshape(found.swapped ? operands.swapped(result) : result, shape_of(mix)));
}

}  // namespace Mln
