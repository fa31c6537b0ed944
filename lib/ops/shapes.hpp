// What shape rules require of operands and attributes, and how lowerings take shapes and subscripts apart.
#pragma once

#include "ops/families.hpp"

namespace Mln {

inline AttributeSpec required_list(const char* name) {
    return {name, Shape{}, required};
}

/// Requires a <= b: at once where that can be decided, else on entry. `fault` says what is wrong otherwise.
void require_at_most(Inference& inference, const Index& a, const Index& b, const std::string& fault);
/// A list attribute with one entry, never negative, for each axis of the first operand.
Shape per_axis(Inference& inference, const std::string& name);
/// An attribute that is a list of one extent.
Index extent_attribute(Inference& inference, const std::string& name);
/// In these two, `what` names the operand.
void require_shape(Inference& inference, const Shape& shape, const Shape& wanted, std::string_view what);
void require_integers(const TensorType& type, std::string_view what);
/// Requires an operand to have one element and the type `dtype`.
void require_scalar(const Inference& inference, size_t operand, DType dtype);

/// The only element of a tensor, whatever its rank.
Expr only_element(KernelBuilder& kernel, const LazyTensor& tensor);
/// `outer` with the axes from `first` up to `last` replaced by `inner`.
Shape splice(Shape outer, size_t first, size_t last, const Shape& inner = {});
/// The axes from `first` up to `last`.
Shape section(const Shape& shape, size_t first, size_t last);
/// The axes from `axis` on.
Shape from(const Shape& shape, size_t axis);
Shape joined(Shape front, const Shape& back);

}  // namespace Mln
