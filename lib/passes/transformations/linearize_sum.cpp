// A quantised ADD or SUB rescales each term and then their sum, with six roundings in all. One rounding does as well if
// it gives the same result for every pair of terms, which the check tries.
//
//   RESCALE(ADD(RESCALE(x, ...), RESCALE(y, ...)), ..., clamp = [a, b])
//     =>   MINIMUM(MAXIMUM(RIGHT_SHIFT(ADD(ADD(MUL(x, first), MUL(y, second)), offset), shift), a), b)
#include <algorithm>
#include <cmath>

#include "passes/integer_rewrite.hpp"
#include "passes/linear_sum.hpp"

namespace Mln {
namespace {

constexpr int64_t most_values = 256, most_shift = 30;
/// How far from the nearest integers the search takes the two factors.
constexpr int64_t reach = 8;

/// A RESCALE with a clamp, one literal multiplier and one literal shift to the right.
struct Scaling {
    Value input;
    int64_t multiplier = 0, places = 0, spare_bits = 0;
    ValueRange clamp;

    int64_t operator()(int64_t x) const {
        const int64_t high = ((x << spare_bits) * multiplier + (int64_t{1} << 30)) >> 31;
        const int64_t size = (std::abs(high) + (int64_t{1} << places >> 1)) >> places;
        return std::clamp(high < 0 ? -size : size, clamp.least, clamp.most);
    }
    double slope() const {
        return std::ldexp(static_cast<double>(multiplier), static_cast<int>(spare_bits - places - 31));
    }
};

std::optional<Scaling> scaling_of(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Rescale || node.extents("clamp").empty() || node.is_constant() ||
        graph.type(node.operands[0]).shape != shape_of(node))
        return std::nullopt;
    const int64_t multiplier = scalar_of(graph, node.operands[1]).value_or(-1);
    const int64_t places = -scalar_of(graph, node.operands[2]).value_or(1);
    if (multiplier < 0 || places < 0 || places > most_shift) return std::nullopt;
    const std::vector<int64_t> clamp = node.integers("clamp");
    return Scaling{node.operands[0], multiplier, places, node.integer("spare_bits"), {clamp[0], clamp[1]}};
}

int64_t magnitude_of(ValueRange range) {
    return std::max(-range.least, range.most);
}

struct Term {
    Scaling scaling;
    ValueRange range;
};

/// Two of these never add up to more than 32 bits hold.
std::optional<Term> term_of(const Graph& graph, Value value, const Node& last) {
    const std::optional<Scaling> scaling = scaling_of(graph, graph.producer(value));
    if (!scaling || check_mergeable(graph, graph.producer(value), last)) return std::nullopt;
    const ValueRange range = range_of(graph, scaling->input);
    const int64_t room = (int64_t{1} << 30) >> scaling->spare_bits;
    if (range.most - range.least >= most_values || magnitude_of(range) >= room || scaling->clamp.least > 0 ||
        scaling->clamp.most < 0)
        return std::nullopt;
    return Term{*scaling, range};
}

struct QuantizedSum {
    Term x, y;
    int64_t sign = 1;  ///< Of y.
    Scaling last;

    /// The offsets with which the rest of the formula gives every result, without leaving 32 bits.
    std::optional<ValueRange> offsets_for(const LinearizeSum& formula) const {
        const int64_t unit = int64_t{1} << formula.shift;
        ValueRange offsets{INT32_MIN, INT32_MAX};
        for (int64_t a = x.range.least; a <= x.range.most; ++a) {
            for (int64_t b = y.range.least; b <= y.range.most; ++b) {
                const int64_t result = last(x.scaling(a) + sign * y.scaling(b));
                const int64_t products = a * formula.first + b * formula.second;
                const int64_t least = result == last.clamp.least ? INT32_MIN : result * unit;
                const int64_t most = result == last.clamp.most ? INT32_MAX : (result + 1) * unit - 1;
                offsets.least = std::max(offsets.least, std::max<int64_t>(least, INT32_MIN) - products);
                offsets.most = std::min(offsets.most, std::min<int64_t>(most, INT32_MAX) - products);
            }
            if (offsets.least > offsets.most) return std::nullopt;
        }
        return offsets;
    }
};

std::optional<QuantizedSum> match_sum(const Graph& graph, const Node& node) {
    const std::optional<Scaling> last = scaling_of(graph, node);
    if (!last || last->spare_bits != 0) return std::nullopt;
    const Node& sum = graph.producer(last->input);
    if (check_opcode(sum, {Opcode::Add, Opcode::Sub}) || check_mergeable(graph, sum, node)) return std::nullopt;
    const std::optional<Term> x = term_of(graph, sum.operands[0], node), y = term_of(graph, sum.operands[1], node);
    if (!x || !y) return std::nullopt;
    return QuantizedSum{*x, *y, sum.opcode == Opcode::Add ? 1 : -1, *last};
}

}  // namespace

std::optional<LinearizeSum> find_linear_sum(const Graph& graph, NodeId rescale) {
    const std::optional<QuantizedSum> sum = match_sum(graph, graph.node(rescale));
    if (!sum) return std::nullopt;
    const double first = sum->x.scaling.slope() * sum->last.slope();
    const double second = sum->y.scaling.slope() * sum->last.slope();
    const double largest = first * static_cast<double>(magnitude_of(sum->x.range)) +
                           second * static_cast<double>(magnitude_of(sum->y.range)) + 1;
    const int shift = static_cast<int>(most_shift) - std::ilogb(largest);
    if (shift < 0) return std::nullopt;
    const int64_t nearest_first = std::llround(std::ldexp(first, shift));
    const int64_t nearest_second = sum->sign * std::llround(std::ldexp(second, shift));
    for (int64_t distance = 0; distance <= reach; ++distance) {
        for (int64_t i = -distance; i <= distance; ++i) {
            for (int64_t j = -distance; j <= distance; j += std::abs(i) == distance ? 1 : 2 * distance) {
                LinearizeSum formula{rescale, nearest_first + i, nearest_second + j, 0, shift};
                const std::optional<ValueRange> offsets = sum->offsets_for(formula);
                if (!offsets) continue;
                formula.offset = offsets->least;
                return formula;
            }
        }
    }
    return std::nullopt;
}

Refusal LinearizeSum::check(const Graph& graph) const {
    const Node& node = graph.node(rescale);
    const std::optional<QuantizedSum> sum = match_sum(graph, node);
    if (!sum) return refuse("{} does not rescale the sum of two rescaled terms of 256 values", label(node));
    if (shift < 0 || shift > most_shift ||
        !ValueRange{std::min(first, second), std::max(first, second)}.fits(DType::Int32))
        return refuse("its factors do not fit i32, or its shift is not from 0 to {}", most_shift);
    const std::optional<ValueRange> offsets = sum->offsets_for(*this);
    if (!offsets || offset < offsets->least || offset > offsets->most)
        return refuse("the formula does not give every result of {}", label(node));
    return accepted;
}

NodeId LinearizeSum::apply(Graph& graph) const {
    const QuantizedSum sum = match_sum(graph, graph.node(rescale)).value();
    IntegerRewrite rewrite(graph, rescale);
    const auto with = [&](Opcode opcode, Value value, int64_t number) {
        return rewrite.add(opcode, {value, rewrite.literal(DType::Int32, number)});
    };
    const Value x = with(Opcode::Mul, sum.x.scaling.input, first), y = with(Opcode::Mul, sum.y.scaling.input, second);
    const Value steps = with(Opcode::RightShift, rewrite.plus(rewrite.add(Opcode::Add, {x, y}), offset), shift);
    return rewrite.finish(
        with(Opcode::Minimum, with(Opcode::Maximum, steps, sum.last.clamp.least), sum.last.clamp.most));
}

}  // namespace Mln
