#include "frontend/formats/orientation.hpp"

#include <algorithm>
#include <numeric>

namespace Mln {
namespace {

using Axes = std::vector<size_t>;

void extend(Walk& walk, const Stride& inner) {
    if (inner.extent == 1) return;
    if (!walk.empty() && walk.back().step == inner.extent * inner.step)
        walk.back() = {walk.back().extent * inner.extent, inner.step};
    else
        walk.push_back(inner);
}

/// The part of the walk that each axis of the shape is. After a transpose, a reshape can leave no such parts.
std::optional<std::vector<Walk>> by_axis(Walk walk, const Shape& shape) {
    std::vector<Walk> parts;
    auto next = walk.begin();
    for (const Index& extent : shape) {
        if (!extent.constant()) return std::nullopt;
        Walk& part = parts.emplace_back();
        for (int64_t left = *extent.constant(); left > 1;) {
            const int64_t taken = std::min(left, next->extent);
            if (left % taken != 0 || next->extent % taken != 0) return std::nullopt;
            next->extent /= taken;
            part.push_back({taken, next->step * next->extent});
            left /= taken;
            if (next->extent == 1) ++next;
        }
    }
    return parts;
}

Walk joined(const std::vector<Walk>& parts, std::span<const size_t> axes) {
    Walk walk;
    for (const size_t axis : axes)
        for (const Stride& stride : parts[axis]) extend(walk, stride);
    return walk;
}

Walk dense_walk(const Node& weight) {
    Walk walk;
    extend(walk, {*product(weight.results[0].shape).constant(), 1});
    return walk;
}

/// How a node reads an operand: its axes in this order, of which the last `in_row` make a row.
struct Reading {
    Axes order;
    size_t in_row = 1;
    bool sums = true;
};

std::optional<Reading> reading_of(const Node& reader, size_t operand, size_t rank) {
    if (rank < 2) return std::nullopt;
    Axes order(rank);
    std::iota(order.begin(), order.end(), 0);
    switch (reader.opcode) {
        case Opcode::FullyConnected: return Reading{order};
        case Opcode::BatchMatMul:
            if (operand == 0 ? reader.integer("adjoint_left") != 0 : reader.integer("adjoint_right") == 0)
                std::swap(order[rank - 2], order[rank - 1]);
            return Reading{order};
        case Opcode::DepthwiseConv2D: std::rotate(order.begin(), order.end() - 1, order.end()); [[fallthrough]];
        case Opcode::Conv2D:
        case Opcode::Conv3D:
        case Opcode::TransposeConv:
        case Opcode::Conv3DTranspose: return operand == 1 ? std::optional(Reading{order, rank - 1}) : std::nullopt;
        case Opcode::Gather:
            return reader.integer("axis") == 0 ? std::optional(Reading{order, 1, false}) : std::nullopt;
        default: return std::nullopt;
    }
}

bool keeps_order(const Node& node) {
    return node.opcode == Opcode::Reshape || node.opcode == Opcode::Squeeze || node.opcode == Opcode::ExpandDims ||
           (node.opcode == Opcode::Cast && is_float(node.results[0].dtype));
}

Axes permutation_in(const Node& transpose) {
    const std::vector<int64_t> written = transpose.integers("permutation");
    Axes axes(written.size());
    std::ranges::transform(written, axes.begin(),
                           [&](int64_t axis) { return axis < 0 ? axis + std::ssize(axes) : axis; });
    return axes;
}

/// `walk` goes through the elements of `source` in row-major order.
void collect(const Graph& graph, const Node& source, const Walk& walk, std::vector<RowReader>& found) {
    const Shape& shape = source.results[0].shape;
    const std::optional<std::vector<Walk>> parts = by_axis(walk, shape);
    const std::multiset<NodeId>& readers = graph.readers(source.id);
    for (const NodeId id : std::set(readers.begin(), readers.end())) {
        const Node& reader = graph.node(id);
        if (keeps_order(reader)) collect(graph, reader, walk, found);
        if (!parts) continue;
        if (reader.opcode == Opcode::Transpose) collect(graph, reader, joined(*parts, permutation_in(reader)), found);
        for (size_t operand = 0; operand < reader.operands.size(); ++operand) {
            if (reader.operands[operand].node != source.id) continue;
            const std::optional<Reading> reading = reading_of(reader, operand, shape.size());
            if (!reading) continue;
            const std::span<const size_t> order = reading->order;
            const Matrix matrix{joined(*parts, order.first(order.size() - reading->in_row)),
                                joined(*parts, order.last(reading->in_row))};
            found.push_back({id, operand, matrix, reading->order, reading->sums});
        }
    }
}

}  // namespace

int64_t count_of(const Walk& walk) {
    int64_t count = 1;
    for (const Stride& stride : walk) count *= stride.extent;
    return count;
}

int64_t offset_at(const Walk& walk, int64_t position) {
    int64_t offset = 0;
    for (auto stride = walk.rbegin(); stride != walk.rend(); position /= stride->extent, ++stride)
        offset += position % stride->extent * stride->step;
    return offset;
}

Matrix as_stored(const Node& weight) {
    const Shape& shape = weight.results[0].shape;
    const Index length = shape.empty() ? 1 : shape.back();
    const std::vector<Walk> parts = *by_axis(dense_walk(weight), {product(shape) / length, length});
    return {parts[0], parts[1]};
}

std::vector<RowReader> row_readers(const Graph& graph, const Node& weight) {
    std::vector<RowReader> found;
    collect(graph, weight, dense_walk(weight), found);
    return found;
}

}  // namespace Mln
