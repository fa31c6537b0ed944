// Operators that only choose and reorder elements.
#include <algorithm>
#include <numeric>

#include "ops/families.hpp"

namespace Mln {
namespace {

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

/// `outer` with the axes from `first` up to `last` replaced by `inner`.
Shape splice(Shape outer, ptrdiff_t first, ptrdiff_t last, const Shape& inner) {
    outer.insert(outer.erase(outer.begin() + first, outer.begin() + last), inner.begin(), inner.end());
    return outer;
}

Types infer_gather(Inference& inference) {
    const TensorType &table = inference.operands[0], &indices = inference.operands[1];
    if (is_float(indices.dtype) || indices.dtype == DType::Bool)
        fail("its indices are {}, not integers", name_of(indices.dtype));
    const auto axis = static_cast<ptrdiff_t>(axis_of(inference.node.integer("axis"), table.shape.size()));
    return {{table.dtype, splice(table.shape, axis, axis + 1, indices.shape)}};
}

std::vector<LazyTensor> lower_gather(Lowering& lowering) {
    const LazyTensor &table = lowering.operands[0], &indices = lowering.operands[1];
    const auto first = static_cast<ptrdiff_t>(axis_of(lowering.node.integer("axis"), table.shape.size()));
    const ptrdiff_t last = first + std::ssize(indices.shape);
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Expr wanted = indices.element(kernel, Shape(at.begin() + first, at.begin() + last));
        return table.element(kernel,
                             splice(at, first, last, {kernel.checked_index("row", wanted, table.shape[first])}));
    });
}

}  // namespace

Family movement_operators() {
    const auto list = [](const char* name) { return AttributeSpec{name, Shape{}, required}; };
    return {
        {Opcode::Reshape, Category::Movement, {{"input"}}, {list("shape")}, infer_reshape, lower_reshape},
        {Opcode::Transpose, Category::Movement, {{"input"}}, {list("permutation")}, infer_transpose, lower_transpose},
        {Opcode::Slice, Category::Movement, {{"input"}}, {list("begin"), list("size")}, infer_slice, lower_slice},
        {Opcode::Gather,
         Category::Movement,
         {{"table"}, {"indices"}},
         {{"axis", int64_t{0}}},
         infer_gather,
         lower_gather},
    };
}

}  // namespace Mln
