// The elements of a run-time tensor of any type. Those of 4 bits are packed, the low half of a byte first.
#pragma once

#include <mln/runtime/tensor.hpp>

#include "loop/expr.hpp"

namespace Mln {

Runtime::Tensor zeros(DType dtype, std::vector<int64_t> shape);
size_t element_count(const Runtime::Tensor& tensor);

Scalar element_at(const Runtime::Tensor& tensor, size_t position);
double real_at(const Runtime::Tensor& tensor, size_t position);
/// The value is rounded or wrapped to the tensor's type.
void set_element(Runtime::Tensor& tensor, size_t position, const Scalar& value);

Runtime::Tensor converted(const Runtime::Tensor& tensor, DType dtype);
/// The type itself, or the one that stands for it in .npy files: f32 for bf16, and 8 bits for 4.
DType numpy_type(DType dtype);

}  // namespace Mln
