#include "report/cost/amount.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/diagnostic.hpp"

namespace Mln::Cost {
namespace {

long double value_of(const Index& index, std::span<const Dimension> dimensions);

long double value_of(const Atom& atom, std::span<const Dimension> dimensions) {
    if (atom.kind == Atom::Kind::Variable) {
        const auto dimension = std::ranges::find(dimensions, atom.text, &Dimension::name);
        if (dimension == dimensions.end()) bug("a cost uses {}, which is no dimension", atom.text);
        return largest_of(*dimension);
    }
    const long double a = value_of(atom.left, dimensions), b = value_of(atom.right, dimensions);
    if (atom.kind == Atom::Kind::Min) return std::min(a, b);
    if (atom.kind == Atom::Kind::Max) return std::max(a, b);
    const long double quotient = b > 0 ? std::floor(a / b) : 0;
    return atom.kind == Atom::Kind::Quotient ? quotient : a - quotient * b;
}

/// Unlike Index::evaluate, it does not stop at 64 bits.
long double value_of(const Index& index, std::span<const Dimension> dimensions) {
    long double sum = 0;
    for (const Index::Term& term : index.terms()) {
        long double value = term.coefficient;
        for (const AtomRef& atom : term.factors) value *= value_of(*atom, dimensions);
        sum += value;
    }
    return sum;
}

Amount combined(const Amount& a, const Amount& b, const auto& operation) {
    Amount result{operation(a.value, b.value), std::nullopt};
    if (!a.formula || !b.formula) return result;
    try {
        result.formula = operation(*a.formula, *b.formula);
    } catch (const Error&) {
        return result;
    }
    return result;
}

}  // namespace

Amount amount_of(const Index& formula, std::span<const Dimension> dimensions) {
    return {std::max(value_of(formula, dimensions), 0.0L), formula};
}

Amount operator+(const Amount& a, const Amount& b) {
    return combined(a, b, std::plus());
}

Amount operator*(const Amount& a, const Amount& b) {
    return combined(a, b, std::multiplies());
}

std::string rounded_text(long double value, std::string_view unit) {
    constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; std::abs(value) >= 999.5L && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
    const std::string suffix = prefixes.at(prefix) + std::string(unit);
    return fmt::format("{:.3g}{}{}", static_cast<double>(value), suffix.empty() ? "" : " ", suffix);
}

}  // namespace Mln::Cost
