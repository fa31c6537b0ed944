#include "ops/shapes.hpp"

namespace Mln {

void require_at_most(Inference& inference, const Index& a, const Index& b, const std::string& fault) {
    const Ranges& ranges = inference.graph.ranges();
    if (ranges.proves_at_most(a, b)) return;
    if (ranges.proves_at_most(b, a - 1)) fail("{}", fault);
    inference.assumptions.push_back({max(a - b, 0), fault});
}

Shape per_axis(Inference& inference, const std::string& name) {
    const Shape& shape = inference.operands[0].shape;
    if (inference.node.extents(name).size() != shape.size())
        fail("its {} needs one entry for each axis of {}", name, text_of(shape));
    return shape_attribute(inference, name);
}

void require_scalar(const Inference& inference, size_t operand, DType dtype) {
    const TensorType& type = inference.operands.at(operand);
    if (type.dtype == dtype && product(type.shape) == 1) return;
    fail("its {} must be one {}, not {}{}", inference.graph.definition(inference.node.opcode).operands.at(operand).name,
         name_of(dtype), name_of(type.dtype), text_of(type.shape));
}

Expr only_element(KernelBuilder& kernel, const LazyTensor& tensor) {
    return tensor.element(kernel, Shape(tensor.shape.size()));
}

Shape splice(Shape outer, size_t first, size_t last, const Shape& inner) {
    const auto gap =
        outer.erase(outer.begin() + static_cast<ptrdiff_t>(first), outer.begin() + static_cast<ptrdiff_t>(last));
    outer.insert(gap, inner.begin(), inner.end());
    return outer;
}

Shape section(const Shape& shape, size_t first, size_t last) {
    const auto part = std::span(shape).subspan(first, last - first);
    return {part.begin(), part.end()};
}

Shape joined(Shape front, const Shape& back) {
    return replace_tail(std::move(front), 0, back);
}

Shape from(const Shape& shape, size_t axis) {
    return section(shape, axis, shape.size());
}

Index extent_attribute(Inference& inference, const std::string& name) {
    const Shape extents = shape_attribute(inference, name);
    if (extents.size() != 1) fail("its {} must be one extent, but is {}", name, text_of(extents));
    return extents[0];
}

void require_shape(Inference& inference, const Shape& shape, const Shape& wanted, std::string_view what) {
    if (shape.size() != wanted.size())
        fail("the shape of its {} is {}, but must be {}", what, text_of(shape), text_of(wanted));
    const std::string both = fmt::format("the extents of its {} {} and of {}", what, text_of(shape), text_of(wanted));
    for (size_t axis = 0; axis < shape.size(); ++axis) inference.require_equal(shape[axis], wanted[axis], both);
}

void require_integers(const TensorType& type, std::string_view what) {
    if (is_float(type.dtype) || type.dtype == DType::Bool)
        fail("its {} must be integers, not {}", what, name_of(type.dtype));
}

}  // namespace Mln
