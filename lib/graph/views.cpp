#include "graph/views.hpp"

#include <algorithm>

#include "graph/axis_groups.hpp"

namespace Mln {
namespace {

size_t axis_among(const Node& node, size_t rank) {
    const int64_t axis = node.integer("axis");
    return axis < 0 ? axis + rank : axis;
}

Shape without(Shape shape, size_t axis) {
    shape.erase(shape.begin() + static_cast<int64_t>(axis));
    return shape;
}

/// The stride of the last of these axes, if each of the others steps over just those after it.
std::optional<Index> common_step(std::span<const Index> extents, std::span<const Index> strides) {
    std::optional<Index> step;
    for (size_t axis = extents.size(); axis-- > 0;) {
        if (extents[axis] == 1) continue;
        if (!step) step = strides[axis];
        if (strides[axis] != *step * product(extents.subspan(axis + 1))) return std::nullopt;
    }
    return step.value_or(1);
}

Layout layout_of_part(const Graph& graph, Value part, const Layout& whole) {
    const Node& split = graph.producer(part);
    const size_t axis = axis_among(split, whole.strides.size());
    if (split.opcode == Opcode::Unpack)
        return {without(whole.strides, axis), whole.offset + whole.strides[axis] * part.result};
    Layout layout = whole;
    for (const TensorType& earlier : std::span(split.results).first(part.result))
        layout.offset = layout.offset + whole.strides[axis] * earlier.shape[axis];
    return layout;
}

/// A producer runs before the data that decides such an extent has been seen, so it could not know its strides.
bool uses_found_dimension(const Graph& graph, const Node& node) {
    const auto is_found = [&](const Index& index) { return depends_on_data(index, graph.dimensions()); };
    const auto in_type = [&](const TensorType& type) {
        return type.status != ShapeStatus::Valid || std::ranges::any_of(type.shape, is_found);
    };
    const auto in_attribute = [&](const Attributes::value_type& attribute) {
        const auto* list = std::get_if<Shape>(&attribute.second);
        return list && std::ranges::any_of(*list, is_found);
    };
    return std::ranges::any_of(node.results, in_type) || std::ranges::any_of(node.attributes, in_attribute) ||
           std::ranges::any_of(node.operands, [&](Value operand) { return in_type(graph.type(operand)); });
}

/// Whether one tensor may reach outside the other, as under a negative border or a backward step.
bool has_negative_offset(const Graph& graph, const Node& node) {
    const auto may_be_negative = [&](const Index& index) { return !graph.ranges().proves_at_most(0, index); };
    return std::ranges::any_of(std::array{"begin", "strides", "before", "after"}, [&](const char* name) {
        return node.attributes.contains(name) && std::ranges::any_of(node.extents(name), may_be_negative);
    });
}

}  // namespace

Index run_of(const Shape& shape, const Layout& layout) {
    Index run = 1;
    for (size_t axis = shape.size(); axis-- > 0;) {
        if (shape[axis] != 1 && layout.strides[axis] != run) break;
        run = run * shape[axis];
    }
    return run;
}

bool is_dense(const Shape& shape, const Layout& layout) {
    return common_step(shape, layout.strides) == 1;
}

std::optional<Layout> reshaped(const Layout& layout, const Shape& from, const Shape& to) {
    if (is_dense(from, layout)) return Layout{dense_strides(to), layout.offset};
    Layout result{{}, layout.offset};
    for (const AxisGroup& group : axis_groups(from, to)) {
        const std::optional<Index> step = common_step(group.from.of(from), group.from.of(layout.strides));
        if (!step) return std::nullopt;
        for (const Index& stride : dense_strides(group.to.of(to))) result.strides.push_back(stride * *step);
    }
    return result;
}

bool looks_into_operand(const Node& node) {
    constexpr std::array opcodes{Opcode::Slice, Opcode::StridedSlice, Opcode::Transpose,
                                 Opcode::Split, Opcode::SplitV,       Opcode::Unpack};
    return std::ranges::count(opcodes, node.opcode) > 0;
}

Layout layout_of_result(const Graph& graph, Value result, const Layout& operand) {
    const Node& node = graph.producer(result);
    Layout layout = operand;
    if (node.opcode == Opcode::Transpose) {
        for (size_t axis = 0; const int64_t source : node.integers("permutation"))
            layout.strides[axis++] = operand.strides[source];
        return layout;
    }
    if (node.opcode != Opcode::Slice && node.opcode != Opcode::StridedSlice)
        return layout_of_part(graph, result, operand);
    layout.offset = layout.offset + linearize(node.extents("begin"), operand.strides);
    if (node.opcode == Opcode::StridedSlice)
        std::ranges::transform(operand.strides, node.extents("strides"), layout.strides.begin(), std::multiplies{});
    return layout;
}

size_t operands_held(const Node& node) {
    if (node.opcode == Opcode::Concatenation || node.opcode == Opcode::Pack) return node.operands.size();
    return node.opcode == Opcode::Pad || node.opcode == Opcode::PadV2 ? 1 : 0;
}

std::vector<Shape> corners_of_operands(const Graph& graph, const Node& node) {
    if (node.opcode == Opcode::Pad || node.opcode == Opcode::PadV2) return {node.extents("before")};
    Shape corner(node.results[0].shape.size());
    const size_t axis = axis_among(node, corner.size());
    std::vector<Shape> corners;
    for (const Value operand : node.operands) {
        corners.push_back(corner);
        corner[axis] = corner[axis] + (node.opcode == Opcode::Pack ? 1 : graph.type(operand).shape[axis]);
    }
    return corners;
}

Shape subscripts_in_result(const Node& node, const Shape& corner, Shape at) {
    if (node.opcode == Opcode::Pack) at.insert(at.begin() + static_cast<int64_t>(axis_among(node, corner.size())), 0);
    std::ranges::transform(at, corner, at.begin(), std::plus{});
    return at;
}

Layout layout_of_operand(const Node& node, const Shape& corner, const Layout& result) {
    return {node.opcode == Opcode::Pack ? without(result.strides, axis_among(node, corner.size())) : result.strides,
            result.offset + linearize(corner, result.strides)};
}

std::optional<std::string> obstacle_to_view(const Graph& graph, const Node& node) {
    if (!looks_into_operand(node) && operands_held(node) == 0 && node.opcode != Opcode::Reshape)
        return "is no slice, split, transpose, reshape, concatenation or pad";
    if (operands_held(node) == 0 && graph.producer(node.operands[0]).is_constant()) return "reads a constant";
    if (uses_found_dimension(graph, node)) return "has an extent that depends on data";
    if (has_negative_offset(graph, node)) return "may have a negative offset or step";
    return std::nullopt;
}

}  // namespace Mln
