// Where a kernel's global temporaries lie in the memory that its caller provides.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

struct Scratch {
    /// Bytes from the start of the shared part or, for an allocation inside a parallel loop, of its worker's part.
    std::map<ElementId, Index> offsets;
    Index shared_bytes, worker_bytes;
};

Scratch scratch_of(const Kernel& kernel);

/// The bytes of a buffer, rounded up so that the next one is aligned.
Index aligned_bytes(DType dtype, const Shape& shape);

}  // namespace Mln
