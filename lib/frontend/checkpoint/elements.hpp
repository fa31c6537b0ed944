// Between the bytes of a stored tensor and its elements.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"
#include "loop/evaluate.hpp"

namespace Mln {

/// The tensor must have a dtype of 8 bits or more.
Elements decode(const StoredTensor& tensor);

/// A tensor that owns its bytes.
StoredTensor owning(DType dtype, std::vector<int64_t> shape, std::string bytes);
/// The same from elements, which are converted to the type.
StoredTensor encode(DType dtype, std::vector<int64_t> shape, const Elements& elements);

}  // namespace Mln
