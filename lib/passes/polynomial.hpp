// Multiplies out a graph's arithmetic, so that a formula is found however its sums and products are ordered.
#pragma once

#include "passes/pattern.hpp"

namespace Mln {

/// A sum of products of values. Their powers may be negative.
class Polynomial {
public:
    using Powers = std::map<Value, int>;

    Polynomial() = default;
    Polynomial(double number) { add({}, number); }
    Polynomial(Value value, int power = 1) { add({{value, power}}, 1); }

    const std::map<Powers, double>& terms() const { return terms_; }
    std::set<Value> values() const;
    /// Of a single term only.
    std::optional<Polynomial> reciprocal() const;
    /// Whether the two have the same terms, with coefficients that differ by no more than this share.
    bool resembles(const Polynomial& other, double tolerance) const;

    friend Polynomial operator+(Polynomial a, const Polynomial& b);
    friend Polynomial operator-(Polynomial a, const Polynomial& b);
    friend Polynomial operator*(const Polynomial& a, const Polynomial& b);

private:
    void add(const Powers& powers, double coefficient);

    std::map<Powers, double> terms_;
};

/// The nearest nodes before `last` that are not arithmetic and that it reaches through arithmetic alone.
std::vector<NodeId> inputs_of_arithmetic(const Graph& graph, NodeId last);

/// The value in terms of `leaves` and of what is not arithmetic. The nodes on the way join `members`.
/// Gives nothing where the formula is too long to be one that is looked for.
std::optional<Polynomial> multiplied_out(const Graph& graph, Value value, const std::set<Value>& leaves,
                                         Members& members);

}  // namespace Mln
