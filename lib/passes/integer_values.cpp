#include "passes/integer_values.hpp"

#include <algorithm>

#include "graph/lower.hpp"

namespace Mln {
namespace {

/// A zero point, a cast or two and a change of layout lie between codes and their product.
constexpr int most_depth = 8;

/// Sums of two ranges cannot overflow if wider types count as this wide. They fit no narrower type either way.
ValueRange whole_range(DType dtype) {
    constexpr int64_t vast = int64_t{1} << 40;
    return bits_of(dtype) > 32 ? ValueRange{-vast, vast} : range_of(variable(dtype, ""));
}

ValueRange range_within(const Graph& graph, Value value, int depth);

/// Before it wraps.
std::optional<ValueRange> range_of_result(const Graph& graph, const Node& node, int depth) {
    const auto operand = [&](size_t position) { return range_within(graph, node.operands[position], depth + 1); };
    switch (node.opcode) {
        case Opcode::Const: {
            const std::vector<int64_t> elements = node.integers("integers");
            if (elements.empty()) return std::nullopt;
            return ValueRange{std::ranges::min(elements), std::ranges::max(elements)};
        }
        case Opcode::Cast:
            if (node.integer("all_zero") != 0) return ValueRange{0, 0};
            [[fallthrough]];
        case Opcode::Reshape:
        case Opcode::Transpose:
            if (is_float(graph.type(node.operands[0]).dtype)) return std::nullopt;
            return operand(0);
        case Opcode::Add:
        case Opcode::Sub: {
            const ValueRange a = operand(0), b = operand(1);
            return node.opcode == Opcode::Add ? ValueRange{a.least + b.least, a.most + b.most}
                                              : ValueRange{a.least - b.most, a.most - b.least};
        }
        case Opcode::Maximum:
        case Opcode::Minimum: {
            // Recorded steps have chosen the types of constants without this.
            if (node.is_constant()) return std::nullopt;
            const ValueRange a = operand(0), b = operand(1);
            return node.opcode == Opcode::Maximum ? ValueRange{std::max(a.least, b.least), std::max(a.most, b.most)}
                                                  : ValueRange{std::min(a.least, b.least), std::min(a.most, b.most)};
        }
        case Opcode::Neg: {
            const ValueRange a = operand(0);
            return ValueRange{-a.most, -a.least};
        }
        case Opcode::Rescale: {
            const std::vector<int64_t> clamp = node.integers("clamp");
            return clamp.empty() ? std::nullopt : std::optional(ValueRange{clamp[0], clamp[1]});
        }
        default: return std::nullopt;
    }
}

ValueRange range_within(const Graph& graph, Value value, int depth) {
    const DType dtype = graph.type(value).dtype;
    if (bits_of(dtype) > 32 || depth > most_depth) return whole_range(dtype);
    const std::optional<ValueRange> range = range_of_result(graph, graph.producer(value), depth);
    return range && range->fits(dtype) ? *range : whole_range(dtype);
}

bool is_byte(DType dtype) {
    return dtype == DType::Int8 || dtype == DType::UInt8;
}

}  // namespace

std::optional<int64_t> scalar_of(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    if (node.opcode != Opcode::Const || node.extents("integers").size() != 1) return std::nullopt;
    return std::get<int64_t>(elements_of(node).front());
}

ValueRange range_of(const Graph& graph, Value value) {
    return range_within(graph, value, 0);
}

Offset as_offset(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    if ((node.opcode != Opcode::Add && node.opcode != Opcode::Sub) || bits_of(graph.type(value).dtype) > 32)
        return {value};
    const std::optional<int64_t> term = scalar_of(graph, node.operands[1]);
    if (!term || graph.type(node.operands[0]).shape != graph.type(value).shape) return {value};
    return {node.operands[0], node.opcode == Opcode::Add ? *term : -*term};
}

std::optional<Centred> as_centred(const Graph& graph, Value value) {
    const DType dtype = graph.type(value).dtype;
    if (is_byte(dtype)) return Centred{value};
    if (dtype != DType::Int16 && dtype != DType::Int32) return std::nullopt;
    const auto [wide, offset] = as_offset(graph, value);
    const Node& cast = graph.producer(wide);
    if (cast.opcode != Opcode::Cast) return std::nullopt;
    const DType codes = graph.type(cast.operands[0]).dtype;
    if (!is_byte(codes) || !ValueRange{-offset, -offset}.fits(codes)) return std::nullopt;
    return Centred{cast.operands[0], -offset};
}

}  // namespace Mln
