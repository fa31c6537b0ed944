#include "ops/interpolation.hpp"

#include <algorithm>
#include <cmath>

namespace Mln {
namespace {

using Numbers = std::vector<double>;

/// Among the eighths, these amplify rounding errors least, or nearly so: for six points, a quarter as much as 1 and 2
/// do. Their products are exact in f32.
Numbers positive_points(int64_t points) {
    switch (points) {
        case 3: return {0.5};
        case 4: return {1};
        case 5: return {0.375, 1.25};
        case 6: return {0.625, 1.5};
        case 7: return {0.375, 0.875, 1.5};
        case 8: return {0.5, 1, 2};
        default: return {};
    }
}

/// The coefficients, from the constant one up, of the monic polynomial with those roots that are not `left_out`.
Numbers with_roots(const Numbers& roots, const Numbers& left_out = {}) {
    Numbers coefficients{1};
    for (const double root : roots) {
        if (std::ranges::count(left_out, root) > 0) continue;
        coefficients.insert(coefficients.begin(), 0);
        for (size_t i = 0; i + 1 < coefficients.size(); ++i) coefficients[i] -= root * coefficients[i + 1];
    }
    return coefficients;
}

/// Starts from a term that needs no multiplication, if there is one, so that each other takes one multiply-add.
Expr weighted_sum(const Numbers& weights, std::span<const Expr> values) {
    std::optional<Expr> sum;
    for (const bool units : {true, false}) {
        for (size_t i = 0; i < weights.size(); ++i) {
            if (weights[i] == 0 || (weights[i] == 1) != units) continue;
            const Expr term = units ? values[i] : constant(values[i].dtype, weights[i]) * values[i];
            sum = sum ? *sum + term : term;
        }
    }
    return sum.value();
}

}  // namespace

Interpolation::Interpolation(int64_t outputs, int64_t taps) : outputs_(outputs), taps_(taps) {
    const int64_t points = outputs + taps - 1;
    for (const double point : positive_points(points)) finite_.insert(finite_.end(), {point, -point});
    if (points % 2 == 0) finite_.push_back(0);
}

double Interpolation::share(int64_t point, int64_t tap) const {
    if (point == std::ssize(finite_)) return tap == taps_ - 1 ? 1 : 0;
    double share = std::pow(finite_[point], tap);
    for (const double other : finite_)
        if (other != finite_[point]) share /= finite_[point] - other;
    return share;
}

// The weights for a point are the coefficients of the polynomial whose roots are all the other finite points. For p
// that is (x + p) * q(x), and for -p it is (x - p) * q(x) with the same q.
std::vector<Expr> Interpolation::to_points(KernelBuilder& kernel, std::span<const Expr> inputs) const {
    std::vector<Expr> values;
    for (size_t pair = 0; pair + 1 < finite_.size(); pair += 2) {
        const double point = finite_[pair];
        const Numbers shared = with_roots(finite_, {point, -point});
        const std::vector halves{kernel.let("upper", weighted_sum(shared, inputs.subspan(1))),
                                 kernel.let("lower", weighted_sum(shared, inputs))};
        values.insert(values.end(), {weighted_sum({1, point}, halves), weighted_sum({1, -point}, halves)});
    }
    if (has_zero()) values.push_back(weighted_sum(with_roots(finite_, {0}), inputs));
    values.push_back(weighted_sum(with_roots(finite_), inputs));
    return values;
}

// Output i is the sum of p^i times the product at p. So even outputs need only the sum of a pair, and odd ones only its
// difference.
std::vector<Expr> Interpolation::from_points(KernelBuilder& kernel, std::span<const Expr> products) const {
    std::vector<Expr> folded(products.begin(), products.end());
    for (size_t pair = 0; pair + 1 < finite_.size(); pair += 2) {
        folded[pair] = kernel.let("even", products[pair] + products[pair + 1]);
        if (outputs_ > 1) folded[pair + 1] = kernel.let("odd", products[pair] - products[pair + 1]);
    }
    std::vector<Expr> values;
    values.reserve(outputs_);
    for (int64_t output = 0; output < outputs_; ++output) {
        Numbers weights(products.size());
        for (size_t pair = 0; pair + 1 < finite_.size(); pair += 2)
            weights[pair + output % 2] = std::pow(finite_[pair], output);
        if (has_zero() && output == 0) weights[finite_.size() - 1] = 1;
        if (output == outputs_ - 1) weights.back() = 1;
        values.push_back(weighted_sum(weights, folded));
    }
    return values;
}

}  // namespace Mln
