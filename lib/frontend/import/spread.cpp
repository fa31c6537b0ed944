#include "frontend/import/spread.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/import/builder.hpp"

namespace Mln::Import {
namespace {

/// How many operators back a bound is looked for.
constexpr int deepest = 10;
/// Of tensors whose elements are looked at one by one.
constexpr int64_t most_elements = 64;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Spread anything{-infinity, infinity};

double as_real(const Scalar& scalar) {
    return std::visit([](auto number) { return static_cast<double>(number); }, scalar);
}

Spread hull(const std::vector<double>& values) {
    if (values.empty() || std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return anything;
    return {std::ranges::min(values), std::ranges::max(values)};
}

/// The results of an operation that is monotonic in each operand.
Spread corners(const Spread& a, const Spread& b, const std::function<double(double, double)>& operation) {
    return hull({operation(a.least, b.least), operation(a.least, b.most), operation(a.most, b.least),
                 operation(a.most, b.most)});
}

Spread rounded_outward(const Spread& spread) {
    return {std::floor(spread.least), std::ceil(spread.most)};
}

/// What exact results become in a type. Integers of 64 bits count as having no limits.
Spread in_type(const Spread& exact, DType dtype) {
    if (is_float(dtype)) return {as_real(convert(exact.least, dtype)), as_real(convert(exact.most, dtype))};
    const Spread whole = rounded_outward(exact);
    if (dtype == DType::Int64) return whole;
    const Spread all{as_real(lowest(dtype).constant), as_real(highest(dtype).constant)};
    return whole.least < all.least || whole.most > all.most ? all : whole;
}

std::optional<Spread> known_spread(const Tensor& tensor) {
    if (tensor.size().constant().value_or(most_elements + 1) > most_elements) return std::nullopt;
    Builder& builder = tensor.builder();
    std::vector<double> ends;
    if (const std::optional<Elements> constants = builder.known_elements(tensor)) {
        std::ranges::transform(*constants, std::back_inserter(ends), as_real);
    } else if (const std::optional<Shape> integers = builder.known_integers(tensor)) {
        for (const Index& each : *integers)
            ends.insert(ends.end(), {as_real(builder.ranges().lower_bound(each).value()),
                                     as_real(builder.ranges().upper_bound(each).value())});
    }
    return ends.empty() ? std::nullopt : std::optional(hull(ends));
}

Spread spread_within(const Tensor& tensor, int depth);

Spread exact_spread(const Tensor& tensor, int depth) {
    Builder& builder = tensor.builder();
    const Node& node = builder.graph().producer(tensor.value());
    const auto operand = [&](size_t position) { return Tensor(builder, node.operands[position]); };
    const auto inner = [&](size_t position) { return spread_within(operand(position), depth - 1); };
    const auto longest = [&](int64_t axis) {
        return as_real(builder.ranges().upper_bound(operand(0).extent(axis)).value());
    };
    switch (node.opcode) {
        case Opcode::Cast:
        case Opcode::Gather:
        case Opcode::ReduceMax:
        case Opcode::ReduceMin:
        case Opcode::Reshape:
        case Opcode::Slice:
        case Opcode::Transpose: return inner(0);
        case Opcode::Ceil:
        case Opcode::Floor:
        case Opcode::Round: return rounded_outward(inner(0));
        case Opcode::Sqrt: return corners(inner(0), {}, [](double x, double) { return std::sqrt(x); });
        case Opcode::Add: return corners(inner(0), inner(1), std::plus{});
        case Opcode::Sub: return corners(inner(0), inner(1), std::minus{});
        case Opcode::Mul: return corners(inner(0), inner(1), std::multiplies{});
        case Opcode::Div: {
            const Spread divisor = inner(1);
            return divisor.least > 0 ? corners(inner(0), divisor, std::divides{}) : anything;
        }
        case Opcode::Minimum: return corners(inner(0), inner(1), [](double a, double b) { return std::min(a, b); });
        case Opcode::Maximum: return corners(inner(0), inner(1), [](double a, double b) { return std::max(a, b); });
        case Opcode::ArgMax:
        case Opcode::ArgMin: return {0, std::max(longest(node.integer("axis")) - 1, 0.0)};
        case Opcode::Sum: {
            double terms = 1;
            for (const int64_t axis : node.integers("axes")) terms *= longest(axis);
            return corners(inner(0), {0, terms}, std::multiplies{});
        }
        default: return anything;
    }
}

Spread spread_within(const Tensor& tensor, int depth) {
    if (const std::optional<Spread> known = known_spread(tensor)) return *known;
    return in_type(depth == 0 || tensor.dtype() == DType::Bool ? anything : exact_spread(tensor, depth),
                   tensor.dtype());
}

}  // namespace

Spread spread_of(const Tensor& tensor) {
    return spread_within(tensor, deepest);
}

}  // namespace Mln::Import
