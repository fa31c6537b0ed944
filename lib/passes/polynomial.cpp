#include "passes/polynomial.hpp"

#include <algorithm>
#include <cmath>

namespace Mln {
namespace {

/// No formula that is looked for is deeper, or has more terms.
constexpr int most_depth = 6;
constexpr size_t most_terms = 8;

std::optional<double> exponent_of(const Graph& graph, const Node& node) {
    if (node.opcode == Opcode::Square || node.opcode == Opcode::SquaredDifference) return 2;
    return node.opcode == Opcode::Pow ? uniform_value(graph, node.operands[1]) : std::nullopt;
}

/// Arithmetic on weights gives a weight, which is not looked into.
bool is_arithmetic(const Graph& graph, const Node& node) {
    constexpr std::array opcodes{Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Div, Opcode::Neg};
    const std::optional<double> exponent = exponent_of(graph, node);
    return !node.is_constant() && (std::ranges::count(opcodes, node.opcode) > 0 || exponent == 2 || exponent == 3);
}

std::optional<Polynomial> combined(const Graph& graph, const Node& node, const Polynomial& x, const Polynomial& y) {
    switch (node.opcode) {
        case Opcode::Add: return x + y;
        case Opcode::Sub: return x - y;
        case Opcode::Mul: return x * y;
        case Opcode::Neg: return x * -1;
        case Opcode::SquaredDifference: return (x - y) * (x - y);
        case Opcode::Div: {
            const std::optional<Polynomial> factor = y.reciprocal();
            return factor ? std::optional(x * *factor) : std::nullopt;
        }
        default: return exponent_of(graph, node) == 2 ? x * x : x * x * x;
    }
}

struct Expansion {
    const Graph& graph;
    const std::set<Value>& leaves;
    Members& members;

    std::optional<Polynomial> of(Value value, int depth) const {
        const Node& node = graph.producer(value);
        if (leaves.contains(value)) return value;
        if (const std::optional<double> number = uniform_value(graph, value)) return *number;
        if (!is_arithmetic(graph, node)) return value;
        if (depth == most_depth) return std::nullopt;
        members.insert(node.id);
        const std::optional<Polynomial> x = of(node.operands.front(), depth + 1);
        const std::optional<Polynomial> y = x && node.operands.size() > 1 ? of(node.operands[1], depth + 1) : x;
        if (!x || !y) return std::nullopt;
        std::optional<Polynomial> result = combined(graph, node, *x, *y);
        return result && result->terms().size() <= most_terms ? result : std::nullopt;
    }
};

}  // namespace

void Polynomial::add(const Powers& powers, double coefficient) {
    // A term whose coefficient is 0 stays, since 0 * x is not 0 for all x.
    terms_[powers] += coefficient;
}

std::set<Value> Polynomial::values() const {
    std::set<Value> all;
    for (const auto& [powers, coefficient] : terms_)
        for (const auto& [value, power] : powers) all.insert(value);
    return all;
}

std::optional<Polynomial> Polynomial::reciprocal() const {
    if (terms_.size() != 1) return std::nullopt;
    Powers powers = terms_.begin()->first;
    for (auto& [value, power] : powers) power = -power;
    Polynomial result;
    result.add(powers, 1 / terms_.begin()->second);
    return result;
}

bool Polynomial::resembles(const Polynomial& other, double tolerance) const {
    return std::ranges::equal(terms_, other.terms_, [&](const auto& a, const auto& b) {
        return a.first == b.first && std::abs(a.second - b.second) <= tolerance * std::abs(b.second);
    });
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
    for (const auto& [powers, coefficient] : b.terms_) a.add(powers, coefficient);
    return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
    return std::move(a) + b * -1;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial result;
    for (const auto& [left, first] : a.terms_) {
        for (const auto& [right, second] : b.terms_) {
            Polynomial::Powers powers = left;
            for (const auto& [value, power] : right) powers[value] += power;
            result.add(powers, first * second);
        }
    }
    return result;
}

std::vector<NodeId> inputs_of_arithmetic(const Graph& graph, NodeId last) {
    std::vector<NodeId> found;
    Members level;
    if (is_arithmetic(graph, graph.node(last))) level.insert(last);
    for (int depth = 0; depth < most_depth; ++depth) {
        Members next;
        for (const NodeId id : level) {
            for (const Value operand : graph.node(id).operands) {
                if (is_arithmetic(graph, graph.producer(operand)))
                    next.insert(operand.node);
                else if (std::ranges::count(found, operand.node) == 0)
                    found.push_back(operand.node);
            }
        }
        level = std::move(next);
    }
    return found;
}

std::optional<Polynomial> multiplied_out(const Graph& graph, Value value, const std::set<Value>& leaves,
                                         Members& members) {
    return Expansion{graph, leaves, members}.of(value, 0);
}

}  // namespace Mln
