// NumPy's .npy files.
#pragma once

#include <mln/runtime/tensor.hpp>

#include "support/files.hpp"

namespace Mln {

/// Fortran order and big-endian data are converted. Types that DType lacks throw Error that names them.
Runtime::Tensor read_npy(const Path& path);

/// Types that NumPy lacks are widened without loss: bf16 to f32, i4 to i8, and u4 to u8.
void write_npy(const Path& path, const Runtime::TensorView& tensor);

}  // namespace Mln
