// Operators that make a large tensor out of a small one: repetitions, progressions and diagonals.
#include "ops/shapes.hpp"

namespace Mln {
namespace {

Types infer_fill(Inference& inference) {
    const DType dtype = inference.operands[0].dtype;
    require_scalar(inference, 0, dtype);
    return {{dtype, shape_attribute(inference)}};
}

std::vector<LazyTensor> lower_fill(Lowering& lowering) {
    return lowering.rearranged([rank = lowering.operands[0].shape.size()](const Shape&) { return Shape(rank); });
}

Types infer_range(Inference& inference) {
    const DType dtype = inference.operands[0].dtype;
    if (dtype == DType::Bool) fail("it needs numbers, not bool");
    require_scalar(inference, 0, dtype);
    require_scalar(inference, 1, dtype);
    return {{dtype, {extent_attribute(inference, "count")}}};
}

std::vector<LazyTensor> lower_range(Lowering& lowering) {
    const LazyTensor &start = lowering.operands[0], &delta = lowering.operands[1];
    // Half floats cannot count far, and the composer widens no operator of this category.
    const DType wide = is_float(start.dtype) && bits_of(start.dtype) < 32 ? DType::Float32 : start.dtype;
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Expr first = cast(wide, only_element(kernel, start)), step = cast(wide, only_element(kernel, delta));
        return cast(start.dtype, first + cast(wide, index_value(at[0])) * step);
    });
}

Types infer_broadcast_to(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const Shape shape = shape_attribute(inference);
    if (input.shape.size() > shape.size()) fail("{} has more axes than {}", text_of(input.shape), text_of(shape));
    const size_t added = shape.size() - input.shape.size();
    for (size_t axis = 0; axis < input.shape.size(); ++axis)
        if (input.shape[axis] != 1)
            inference.require_equal(input.shape[axis], shape[added + axis],
                                    fmt::format("extents of {} and {}", text_of(input.shape), text_of(shape)));
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_broadcast_to(Lowering& lowering) {
    const LazyTensor& input = lowering.operands[0];
    std::vector<LazyTensor> results =
        lowering.result([=](KernelBuilder& kernel, const Shape& at) { return input.broadcast(kernel, at); });
    results[0].is_view = input.is_view;
    return results;
}

Types infer_tile(Inference& inference) {
    const TensorType& input = inference.operands[0];
    Shape shape = per_axis(inference, "multiples");
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * input.shape[axis];
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_tile(Lowering& lowering) {
    return lowering.rearranged([from = lowering.operands[0].shape, to = lowering.type().shape](Shape at) {
        for (size_t axis = 0; axis < at.size(); ++axis)
            if (to[axis] != from[axis]) at[axis] = at[axis] % max(from[axis], 1);
        return at;
    });
}

/// The conditions under which the last two subscripts are equal.
Shape on_diagonal(const Shape& at) {
    const Index offset = at.back() - at[at.size() - 2];
    return {offset, -offset};
}

Types infer_matrix_diag(Inference& inference) {
    const Shape& shape = ranked_at_least(inference, 0, 1);
    return {{inference.operands[0].dtype, replace_tail(shape, 0, {shape.back()})}};
}

std::vector<LazyTensor> lower_matrix_diag(Lowering& lowering) {
    return lowering.result([diagonal = lowering.operands[0]](KernelBuilder& kernel, const Shape& at) {
        return kernel.choose(
            on_diagonal(at), [&] { return diagonal.element(kernel, replace_tail(at, 1)); },
            [&] { return constant(diagonal.dtype, 0.0); });
    });
}

Types infer_matrix_set_diag(Inference& inference) {
    const Shape& shape = ranked_at_least(inference, 0, 2);
    const Shape& diagonal = ranked(inference, 1, shape.size() - 1);
    const Shape needed = replace_tail(shape, 2, {min(shape.back(), shape[shape.size() - 2])});
    for (size_t axis = 0; axis < needed.size(); ++axis)
        inference.require_equal(diagonal[axis], needed[axis], "extents of the diagonal and of the input's own");
    return {{common_dtype(inference), shape}};
}

std::vector<LazyTensor> lower_matrix_set_diag(Lowering& lowering) {
    const LazyTensor &input = lowering.operands[0], &diagonal = lowering.operands[1];
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        return kernel.choose(
            on_diagonal(at), [&] { return diagonal.element(kernel, replace_tail(at, 1)); },
            [&] { return input.element(kernel, at); });
    });
}

}  // namespace

Family filling_operators() {
    constexpr Category moves = Category::Movement;
    return {
        {Opcode::Fill, moves, {{"value"}}, {required_list("shape")}, infer_fill, lower_fill},
        {Opcode::Range, moves, {{"start"}, {"delta"}}, {required_list("count")}, infer_range, lower_range},
        {Opcode::BroadcastTo, moves, {{"input"}}, {required_list("shape")}, infer_broadcast_to, lower_broadcast_to},
        {Opcode::Tile, moves, {{"input"}}, {required_list("multiples")}, infer_tile, lower_tile},
        {Opcode::MatrixDiag, moves, {{"diagonal"}}, {}, infer_matrix_diag, lower_matrix_diag},
        {Opcode::MatrixSetDiag, moves, {{"input"}, {"diagonal"}}, {}, infer_matrix_set_diag, lower_matrix_set_diag},
    };
}

}  // namespace Mln
