#include "passes/weight_codes.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "graph/lower.hpp"
#include "passes/quantization.hpp"

namespace Mln {
namespace {

Value scalar(Rewrite& rewrite, double value) {
    return rewrite.add(Opcode::Const, {}, real_literal(std::array{value}));
}

/// Each tap passes its rounding error on to the next. Neighbouring inputs are alike, so their errors then cancel.
Value round_along_taps(const Graph& graph, Rewrite& rewrite, Value steps, int64_t taps) {
    const Shape shape = graph.type(steps).shape;
    const Value rows = rewrite.reshape(steps, {shape.front(), taps, shape.back()});
    const auto rounded_sums = [&](int64_t exclusive) {
        const Value sums = rewrite.add(Opcode::CumSum, {rows}, {{"axis", int64_t{1}}, {"exclusive", exclusive}});
        return rewrite.add(Opcode::Round, {sums});
    };
    const Value after = rounded_sums(0), before = rounded_sums(1);
    return rewrite.reshape(rewrite.add(Opcode::Sub, {after, before}), shape);
}

Value round_with_nudges(const Graph& graph, Rewrite& rewrite, Value steps, std::string_view nudges) {
    std::vector<Scalar> moves(nudges.size());
    std::ranges::transform(nudges, moves.begin(), [](char nudge) { return static_cast<double>(nudge - no_nudge); });
    const Value literal =
        rewrite.add(Opcode::Const, {}, literal_attributes({DType::Float32, graph.type(steps).shape}, moves));
    return rewrite.add(Opcode::Add, {rewrite.add(Opcode::Round, {steps}), literal});
}

}  // namespace

std::optional<std::vector<double>> parse_reals(std::string_view text) {
    std::vector<double> reals;
    for (const char *next = text.data(), *end = next + text.size(); next != end;) {
        float real = 0;
        const auto [rest, error] = std::from_chars(next, end, real);
        if (error != std::errc() || !std::isfinite(real) || (rest != end && *rest != ' ')) return std::nullopt;
        reals.push_back(real);
        next = rest == end ? rest : rest + 1;
    }
    return reals;
}

Attributes real_literal(std::span<const double> reals) {
    return literal_attributes({DType::Float32, reals.size() == 1 ? Shape{} : Shape{std::ssize(reals)}},
                              {reals.begin(), reals.end()});
}

Attributes integer_literal(DType dtype, int64_t value) {
    return literal_attributes({dtype}, {Scalar(value)});
}

DType weight_dtype(DType policy) {
    return policy == DType::UInt8 ? DType::Int8 : policy;
}

WeightCodes round_weights(const Graph& graph, Rewrite& rewrite, Value weights, DType dtype, const Shape& shared,
                          int64_t taps, std::string_view nudges) {
    const Value sizes = rewrite.add(Opcode::Abs, {weights});
    const Value peaks = rewrite.add(Opcode::ReduceMax, {sizes}, {{"axes", shared}, {"keep_dims", int64_t{1}}});
    const Value exact =
        rewrite.add(Opcode::Div, {peaks, scalar(rewrite, static_cast<double>(range_of_codes(dtype).most))});
    // A pruned channel is all zeros.
    const Value scales = rewrite.add(Opcode::Maximum, {exact, scalar(rewrite, std::numeric_limits<float>::min())});
    const Value steps = rewrite.add(Opcode::Div, {weights, scales});
    const Value whole = !nudges.empty() ? round_with_nudges(graph, rewrite, steps, nudges)
                        : taps > 1      ? round_along_taps(graph, rewrite, steps, taps)
                                        : rewrite.add(Opcode::Round, {steps});
    return {rewrite.add(Opcode::Cast, {whole}, {{"dtype", std::string(name_of(dtype))}}), scales, steps};
}

}  // namespace Mln
