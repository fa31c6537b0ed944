// The C API's arrays: reading the caller's, and handing out the library's.
#pragma once

#include <mln/runtime/device.hpp>

namespace Mln::CApi {

/// Each throws a Fault if the array is malformed. The view keeps its shape's memory.
void read_view(const mln_array& array, Runtime::TensorView& view);
Runtime::MemoryKind memory_of(const mln_array& array);

/// The caller frees it with mln_array_free.
mln_array* hand_out(Runtime::Tensor tensor);

}  // namespace Mln::CApi
