// Makes a norm over the last axis of its formula, with sums and products in any order. Scale and bias may be missing.
//
//   x / SQRT(MEAN(x ^ 2) + epsilon) * scale                                  =>   RMS_NORM(x, scale)
//   (x - MEAN(x)) / SQRT(MEAN((x - MEAN(x)) ^ 2) + epsilon) * scale + bias   =>   LAYER_NORM(x, scale, bias)
#include <cmath>

#include "graph/lower.hpp"
#include "passes/permutation.hpp"
#include "passes/polynomial.hpp"
#include "passes/recognition.hpp"

namespace Mln {
namespace {

/// Of a factor that stands for 1 / n.
constexpr double tolerance = 2e-7;

struct Norm {
    Members members;
    Value input;
    std::optional<Value> mean, scale, bias;
    double epsilon = 0;
};

bool is_row_statistic(const Shape& shape, Shape of) {
    if (of.empty()) return false;
    of.back() = 1;
    return shape == of;
}

/// The value whose rows this is the mean of: by a MEAN or a scaled SUM, which may drop the axis for a RESHAPE to
/// restore.
std::optional<Value> averaged(const Graph& graph, Value mean, Members& members) {
    double factor = 1;
    const Node* node = &graph.producer(mean);
    while (true) {
        members.insert(node->id);
        const std::optional<Scaled> scaled = as_scaled(graph, *node);
        if (!scaled && node->opcode != Opcode::Reshape) break;
        if (scaled) factor *= scaled->factor;
        node = &graph.producer(scaled ? scaled->value : node->operands[0]);
    }
    if (node->opcode != Opcode::Mean && node->opcode != Opcode::Sum) return std::nullopt;
    const Shape& shape = graph.type(node->operands[0]).shape;
    if (!is_row_statistic(graph.type(mean).shape, shape) ||
        axes_in(*node, "axes", shape.size()) != std::vector{shape.size() - 1})
        return std::nullopt;
    if (node->opcode == Opcode::Sum) factor *= static_cast<double>(shape.back().constant().value_or(0));
    return std::abs(factor - 1) <= tolerance ? std::optional(node->operands[0]) : std::nullopt;
}

/// Makes `input` less `mean` what the norm works on, if that is its mean.
bool take_centered(const Graph& graph, Value input, Value mean, Norm& norm) {
    Members members;
    if (averaged(graph, mean, members) != input) return false;
    norm.members.merge(members);
    norm.input = input;
    norm.mean = mean;
    return true;
}

/// Takes in what the mean square is of.
bool take_squares(const Graph& graph, const Node& square, Norm& norm) {
    const std::vector<Value>& operands = square.operands;
    norm.members.insert(square.id);
    if (square.opcode == Opcode::SquaredDifference)
        return take_centered(graph, operands[0], operands[1], norm) ||
               take_centered(graph, operands[1], operands[0], norm);
    const bool squares = square.opcode == Opcode::Square ||
                         (square.opcode == Opcode::Mul && operands[0] == operands[1]) ||
                         (square.opcode == Opcode::Pow && uniform_value(graph, operands[1]) == 2);
    if (!squares || graph.type(operands[0]).shape != shape_of(square)) return false;
    const Node& base = graph.producer(operands[0]);
    if (base.opcode == Opcode::Sub && take_centered(graph, base.operands[0], base.operands[1], norm))
        norm.members.insert(base.id);
    else
        norm.input = operands[0];
    return true;
}

/// 1 for a square root, -1 for its reciprocal, and 0 for anything else.
int root_power(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Pow) return node.opcode == Opcode::Sqrt ? 1 : node.opcode == Opcode::Rsqrt ? -1 : 0;
    const std::optional<double> exponent = uniform_value(graph, node.operands[1]);
    return exponent == 0.5 ? 1 : exponent == -0.5 ? -1 : 0;
}

/// The norm so far, if this is the root of its variance and epsilon.
std::optional<Norm> norm_under(const Graph& graph, const Node& root) {
    const Node& sum = graph.producer(root.operands[0]);
    if (sum.opcode != Opcode::Add) return std::nullopt;
    for (const size_t side : {0, 1}) {
        const std::optional<double> epsilon = uniform_value(graph, sum.operands[1 - side]);
        if (!epsilon) continue;
        Norm norm{.members = {root.id, sum.id}, .epsilon = *epsilon};
        const std::optional<Value> squares = averaged(graph, sum.operands[side], norm.members);
        if (squares && take_squares(graph, graph.producer(*squares), norm)) return norm;
    }
    return std::nullopt;
}

/// Finds scale and bias in the rest of the formula, and says whether it is a norm's.
bool take_result(const Graph& graph, const Node& last, const Node& root, Norm& norm) {
    std::set<Value> leaves{norm.input, {root.id}};
    if (norm.mean) leaves.insert(*norm.mean);
    const std::optional<Polynomial> found = multiplied_out(graph, {last.id}, leaves, norm.members);
    if (!found || graph.type(norm.input).shape != shape_of(last)) return false;
    for (const Value value : found->values()) {
        if (leaves.contains(value)) continue;
        const Shape& shape = graph.type(value).shape;
        if (!shape.empty() && product(shape) != shape.back()) return false;
        (found->terms().contains({{value, 1}}) ? norm.bias : norm.scale) = value;
    }
    Polynomial wanted = norm.mean ? Polynomial(norm.input) - *norm.mean : Polynomial(norm.input);
    wanted = wanted * Polynomial(Value{root.id}, -root_power(graph, root));
    if (norm.scale) wanted = wanted * *norm.scale;
    if (norm.bias && norm.mean) wanted = wanted + *norm.bias;
    return found->resembles(wanted, 0);
}

std::optional<Norm> find_norm(const Graph& graph, NodeId last) {
    for (const NodeId id : inputs_of_arithmetic(graph, last)) {
        const Node& root = graph.node(id);
        std::optional<Norm> norm = root_power(graph, root) != 0 ? norm_under(graph, root) : std::nullopt;
        if (norm && take_result(graph, graph.node(last), root, *norm)) return norm;
    }
    return std::nullopt;
}

}  // namespace

Refusal RecognizeNorm::check(const Graph& graph) const {
    const Node& node = graph.node(last);
    const std::optional<Norm> norm = find_norm(graph, last);
    if (!norm) return refuse("{} does not end the formula of a norm over the last axis", label(node));
    if (node.results[0].dtype != DType::Float32) return refuse("{} does not compute f32", label(node));
    return check_replaceable(graph, norm->members, last);
}

void RecognizeNorm::apply(Graph& graph) const {
    const Norm norm = *find_norm(graph, last);
    Rewrite rewrite(graph, last);
    const auto as_vector = [&](Value value) { return rewrite.reshape(value, {product(graph.type(value).shape)}); };
    Node node{norm.mean ? Opcode::LayerNorm : Opcode::RmsNorm, {norm.input}, {{"epsilon", norm.epsilon}}};
    node.operands.push_back(norm.scale
                                ? as_vector(*norm.scale)
                                : rewrite.add(Opcode::Const, {}, literal_attributes({DType::Float32, {1}}, {1.0})));
    if (norm.bias) node.operands.push_back(as_vector(*norm.bias));
    replace_with_ancestry(graph, last, add_in_place_of(graph, rewrite, norm.members, node));
}

}  // namespace Mln
