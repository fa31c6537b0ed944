// The elements of a run-time tensor of any type that an input or output can have.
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

}  // namespace Mln
