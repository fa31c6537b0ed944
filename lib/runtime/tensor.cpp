#include <mln/c/abi.h>
#include <mln/runtime/tensor.hpp>

#include <new>

#include "runtime/extents.hpp"

namespace Mln::Runtime {

constexpr std::align_val_t alignment{MLN_ALIGNMENT};

Tensor::Tensor(DType dtype, std::vector<int64_t> shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(byte_count(dtype_, shape_)),
      data_(static_cast<std::byte*>(operator new(size_, alignment)),
            [](std::byte* data) { operator delete(data, alignment); }) {}

}  // namespace Mln::Runtime
