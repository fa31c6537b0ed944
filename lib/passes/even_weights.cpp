#include "passes/even_weights.hpp"

#include <algorithm>
#include <cmath>

#include "passes/permutation.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// One normally distributed weight in eighty is below this share of the root mean square. A quarter of an input's
/// weights are, if they are a twentieth of the others.
constexpr double negligible = 1.0 / 64, most_negligible = 0.25;

/// The weight that a matrix is, but for a scale of each column.
struct Source {
    const Node* weight;
    size_t column_axis;
};

std::optional<Source> source_of(const Graph& graph, Value matrix) {
    size_t column_axis = 0;
    for (const Node* node = &graph.producer(matrix);; node = &graph.producer(node->operands[0])) {
        if (node->opcode == Opcode::Weight) return Source{node, column_axis};
        if (node->operands.empty()) return std::nullopt;
        const TensorType& from = graph.type(node->operands[0]);
        const bool scales_columns = node->opcode == Opcode::Mul && from.shape == shape_of(*node) &&
                                    padded(graph.type(node->operands[1]).shape, 2)[1 - column_axis] == 1;
        const bool keeps_order =
            node->opcode == Opcode::Reshape && graph.producer(node->operands[0]).opcode == Opcode::Weight;
        if (node->opcode == Opcode::Transpose)
            column_axis = permutation_of(*node)[column_axis];
        else if (!scales_columns && !keeps_order && !(node->opcode == Opcode::Cast && is_float(from.dtype)))
            return std::nullopt;
    }
}

bool is_even(std::span<const float> weights, size_t columns, size_t column_axis) {
    const size_t depth = weights.size() / columns, length = column_axis == 0 ? depth : columns;
    const auto for_each_weight = [&](const auto& visit) {
        for (size_t outer = 0; outer * length < weights.size(); ++outer)
            for (size_t inner = 0; inner < length; ++inner)
                visit(column_axis == 0 ? outer : inner, column_axis == 0 ? inner : outer,
                      double{weights[outer * length + inner]});
    };
    std::vector<double> limits(columns), in_column(columns), of_input(depth);
    for_each_weight([&](size_t column, size_t, double weight) { limits[column] += weight * weight; });
    for (double& limit : limits) limit = negligible * std::sqrt(limit / static_cast<double>(depth));
    for_each_weight([&](size_t column, size_t input, double weight) {
        if (std::abs(weight) >= limits[column]) return;
        ++in_column[column];
        ++of_input[input];
    });
    return std::ranges::max(in_column) <= most_negligible * static_cast<double>(depth) &&
           std::ranges::max(of_input) <= most_negligible * static_cast<double>(columns);
}

}  // namespace

bool has_even_weights(const Graph& graph, Value matrix, const WeightReader& read) {
    const std::optional<Source> source = read ? source_of(graph, matrix) : std::nullopt;
    if (!source) return false;
    const std::vector<float> weights = read(source->weight->text("key"));
    const Shape& shape = graph.type(matrix).shape;
    return !weights.empty() && product(shape) == std::ssize(weights) &&
           is_even(weights, shape[0].evaluate({}), source->column_axis);
}

}  // namespace Mln
