// Makes a GELU of its formula, with sums and products in any order.
//
//   0.5 * x * (1 + ERF(x / sqrt(2)))                              =>   GELU(x)
//   0.5 * x * (1 + TANH(sqrt(2 / pi) * (x + 0.044715 * x ^ 3)))   =>   GELU(x, approximate = 1)
#include <algorithm>
#include <numbers>

#include "passes/polynomial.hpp"
#include "passes/recognition.hpp"

namespace Mln {
namespace {

/// Allows for constants that were written with seven digits, and then multiplied in f32.
constexpr double tolerance = 5e-7;
/// From the curve back to x.
constexpr int most_steps = 6;

struct Gelu {
    Members members;
    Value input;
    bool approximate;
};

std::optional<Gelu> gelu_of(const Graph& graph, NodeId last, const Node& curve, Value input) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    Gelu gelu{{curve.id}, input, curve.opcode == Opcode::Tanh};
    const auto is = [&](Value value, const Polynomial& wanted) {
        const std::optional<Polynomial> found = multiplied_out(graph, value, {input}, gelu.members);
        return found && found->resembles(wanted, tolerance);
    };
    const Polynomial x(input);
    const Polynomial argument = gelu.approximate ? sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x) : x * (1 / sqrt2);
    if (graph.type(input).shape != shape_of(graph.node(last)) || !is(curve.operands[0], argument) ||
        !is({last}, 0.5 * x * (1 + Polynomial(Value{curve.id}))))
        return std::nullopt;
    return gelu;
}

std::optional<Gelu> find_gelu(const Graph& graph, NodeId last) {
    const auto varies = [&](Value value) { return !uniform_value(graph, value); };
    for (const NodeId id : inputs_of_arithmetic(graph, last)) {
        const Node& curve = graph.node(id);
        if (curve.opcode != Opcode::Erf && curve.opcode != Opcode::Tanh) continue;
        // Every way back from the curve leads to x.
        const Node* node = &curve;
        for (int step = 0; step < most_steps; ++step) {
            const auto operand = std::ranges::find_if(node->operands, varies);
            if (operand == node->operands.end()) break;
            if (std::optional<Gelu> gelu = gelu_of(graph, last, curve, *operand)) return gelu;
            node = &graph.producer(*operand);
        }
    }
    return std::nullopt;
}

}  // namespace

Refusal RecognizeGelu::check(const Graph& graph) const {
    const Node& node = graph.node(last);
    const std::optional<Gelu> gelu = find_gelu(graph, last);
    if (!gelu) return refuse("{} does not end the formula of a GELU", label(node));
    if (node.results[0].dtype != DType::Float32) return refuse("{} does not compute f32", label(node));
    return check_replaceable(graph, gelu->members, last);
}

void RecognizeGelu::apply(Graph& graph) const {
    const Gelu gelu = *find_gelu(graph, last);
    Rewrite rewrite(graph, last);
    const Node node{Opcode::Gelu, {gelu.input}, {{"approximate", int64_t{gelu.approximate}}}};
    replace_with_ancestry(graph, last, add_in_place_of(graph, rewrite, gelu.members, node));
}

}  // namespace Mln
