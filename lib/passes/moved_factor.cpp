#include "passes/moved_factor.hpp"

#include <algorithm>

#include "passes/permutation.hpp"

namespace Mln {
namespace {

/// The count of elements in one step along each axis before `axis`, taken together.
Index before(const Shape& shape, size_t axis) {
    return product(std::span(shape).first(axis));
}

}  // namespace

MovedFactor MovedFactor::of(const Graph& graph, Value factor) {
    MovedFactor moved{&graph.producer(factor)};
    while ((moved.source->opcode == Opcode::Transpose || moved.source->opcode == Opcode::Reshape) &&
           !check_rewritable(graph, *moved.source)) {
        moved.moves.insert(moved.moves.begin(), moved.source);
        moved.source = &graph.producer(moved.source->operands[0]);
    }
    return moved;
}

bool MovedFactor::varies_only_along(const Graph& graph, Value operand, std::optional<size_t> axis) const {
    const Shape extents = padded(graph.type(operand).shape, shape_of(*source).size());
    if (product(extents) == 1) return true;
    size_t at = std::ranges::find(extents, product(extents)) - extents.begin();
    if (at == extents.size()) return false;
    for (const Node* each : moves) {
        const Shape &from = graph.type(each->operands[0]).shape, &to = shape_of(*each);
        if (to.empty()) return false;
        size_t next = each->opcode == Opcode::Transpose ? inverse(permutation_of(*each))[at] : 0;
        while (each->opcode == Opcode::Reshape && (to[next] != from[at] || before(to, next) != before(from, at)))
            if (++next == to.size()) return false;
        at = next;
    }
    return at == axis;
}

Value MovedFactor::move(Rewrite& rewrite, Value value) const {
    for (const Node* each : moves) value = rewrite.adopt(*each, {value});
    return value;
}

size_t column_axis(const Graph& graph, const Node& product) {
    const size_t rank = graph.type(product.operands[1]).shape.size();
    if (product.opcode == Opcode::BatchMatMul) return rank - (product.integer("adjoint_right") != 0 ? 2 : 1);
    return product.opcode == Opcode::DepthwiseConv2D ? rank - 1 : 0;
}

}  // namespace Mln
