// Operators that only choose and reorder elements.
#include <algorithm>
#include <numeric>

#include "graph/axis_groups.hpp"
#include "ops/shapes.hpp"

namespace Mln {
namespace {

std::set<size_t> axes_attribute(const Node& node, size_t rank) {
    std::set<size_t> axes;
    for (const int64_t axis : node.integers("axes"))
        if (!axes.insert(axis_of(axis, rank)).second) fail("it names axis {} twice", axis);
    return axes;
}

Types infer_reshape(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const Shape shape = shape_attribute(inference);
    inference.require_equal(product(input.shape), product(shape),
                            fmt::format("the sizes of {} and {}", text_of(input.shape), text_of(shape)));
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_reshape(Lowering& lowering) {
    return lowering.rearranged([from = lowering.operands[0].shape, to = lowering.type().shape](const Shape& at) {
        return delinearize(linearize(at, dense_strides(to)), from);
    });
}

/// With `axiswise`, only the subscripts of axes that are merged are divided, so it can be fused at little cost.
std::vector<LazyTensor> lower_reshape_as_chosen(Lowering& lowering) {
    if (lowering.node.integer("axiswise") == 0) return lower_reshape(lowering);
    return lowering.rearranged([from = lowering.operands[0].shape, to = lowering.type().shape](const Shape& at) {
        Shape source;
        for (const AxisGroup& group : axis_groups(from, to)) {
            const Index offset = linearize(group.to.of(at), dense_strides(group.to.of(to)));
            source = joined(std::move(source), delinearize(offset, group.from.of(from)));
        }
        return source;
    });
}

/// With no axes given, it drops those whose extent is literally 1.
Types infer_squeeze(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const std::set<size_t> axes = axes_attribute(inference.node, input.shape.size());
    Shape shape;
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        if (axes.contains(axis))
            inference.require_equal(input.shape[axis], 1, "the extent of a squeezed axis and what it must be");
        else if (!axes.empty() || input.shape[axis] != 1)
            shape.push_back(input.shape[axis]);
    }
    return {{input.dtype, shape}};
}

Types infer_expand_dims(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const size_t axis = axis_of(inference.node.integer("axis"), input.shape.size() + 1);
    return {{input.dtype, splice(input.shape, axis, axis, {1})}};
}

Types infer_transpose(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const std::vector<int64_t> permutation = inference.node.integers("permutation");
    std::vector<int64_t> axes(input.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(permutation, axes))
        fail("{} is no permutation of the axes of {}", text_of(inference.node.extents("permutation")),
             text_of(input.shape));
    Shape shape;
    for (const int64_t axis : permutation) shape.push_back(input.shape[axis]);
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_transpose(Lowering& lowering) {
    const std::vector<int64_t> permutation = lowering.node.integers("permutation");
    std::vector<LazyTensor> results = lowering.rearranged([=](const Shape& at) {
        Shape source(at.size());
        for (size_t axis = 0; axis < at.size(); ++axis) source[permutation[axis]] = at[axis];
        return source;
    });
    if (const std::vector<std::string>& axes = lowering.operands[0].axes; axes.size() == permutation.size())
        for (const int64_t axis : permutation) results[0].axes.push_back(axes[axis]);
    return results;
}

Types infer_slice(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const Shape begin = shape_attribute(inference, "begin"), size = shape_attribute(inference, "size");
    if (begin.size() != input.shape.size() || size.size() != input.shape.size())
        fail("begin and size need one entry for each axis of {}", text_of(input.shape));
    for (size_t axis = 0; axis < size.size(); ++axis) {
        const Index end = begin[axis] + size[axis];
        inference.require_equal(end, min(end, input.shape[axis]),
                                fmt::format("the slice's end and the end that axis {} allows", axis));
    }
    return {{input.dtype, size}};
}

std::vector<LazyTensor> lower_slice(Lowering& lowering) {
    return lowering.rearranged([begin = lowering.node.extents("begin")](Shape at) {
        std::ranges::transform(at, begin, at.begin(), std::plus{});
        return at;
    });
}

/// Takes `size` elements of each axis: those at begin, begin + stride, and so on. A stride may be negative.
Types infer_strided_slice(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const Shape begin = per_axis(inference, "begin"), size = per_axis(inference, "size");
    const std::vector<int64_t> strides = inference.node.integers("strides");
    if (strides.size() != size.size() || std::ranges::count(strides, 0) > 0)
        fail("it needs a stride other than 0 for each axis of {}", text_of(input.shape));
    for (size_t axis = 0; axis < size.size(); ++axis) {
        const Index last = begin[axis] + (size[axis] - 1) * strides[axis];
        const Index excess = max(max(begin[axis], last) + 1 - input.shape[axis], -last);
        require_at_most(inference, min(size[axis], excess), 0,
                        fmt::format("the slice leaves axis {} of {}", axis, text_of(input.shape)));
    }
    return {{input.dtype, size}};
}

std::vector<LazyTensor> lower_strided_slice(Lowering& lowering) {
    const Shape &begin = lowering.node.extents("begin"), &strides = lowering.node.extents("strides");
    return lowering.rearranged([=](Shape at) {
        for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = begin[axis] + at[axis] * strides[axis];
        return at;
    });
}

Types infer_reverse(Inference& inference) {
    const TensorType& input = inference.operands[0];
    axes_attribute(inference.node, input.shape.size());
    return {{input.dtype, input.shape}};
}

std::vector<LazyTensor> lower_reverse(Lowering& lowering) {
    const Shape& shape = lowering.type().shape;
    return lowering.rearranged([shape, axes = axes_attribute(lowering.node, shape.size())](Shape at) {
        for (const size_t axis : axes) at[axis] = shape[axis] - 1 - at[axis];
        return at;
    });
}

}  // namespace

Family movement_operators() {
    const auto moves = [](Opcode opcode, std::vector<AttributeSpec> attributes, auto infer, auto lower) {
        return Operator{opcode, Category::Movement, {{"input"}}, std::move(attributes), infer, lower};
    };
    return {
        moves(Opcode::Reshape, {required_list("shape"), {"axiswise", int64_t{0}}}, infer_reshape,
              lower_reshape_as_chosen),
        moves(Opcode::Squeeze, {{"axes", Shape{}}}, infer_squeeze, lower_reshape),
        moves(Opcode::ExpandDims, {{"axis", int64_t{0}, required}}, infer_expand_dims, lower_reshape),
        moves(Opcode::Transpose, {required_list("permutation")}, infer_transpose, lower_transpose),
        moves(Opcode::Slice, {required_list("begin"), required_list("size")}, infer_slice, lower_slice),
        moves(Opcode::StridedSlice, {required_list("begin"), required_list("size"), required_list("strides")},
              infer_strided_slice, lower_strided_slice),
        moves(Opcode::ReverseV2, {required_list("axes")}, infer_reverse, lower_reverse),
    };
}

}  // namespace Mln
