#include "loop/scratch.hpp"

#include <mln/c/abi.h>

#include <algorithm>

#include "loop/walk.hpp"

namespace Mln {

Index aligned_bytes(DType dtype, const Shape& shape) {
    return round_up(bytes_of(dtype, shape), MLN_ALIGNMENT);
}

Scratch scratch_of(const Kernel& kernel) {
    Scratch scratch;
    walk_scoped(kernel.body, Scope(kernel), [&](const Statement& statement, const Scope& scope) {
        const auto* allocate = statement.as<Allocate>();
        if (!allocate || allocate->buffer.space != MemorySpace::Global) return;
        const auto is_parallel = [](const Statement* loop) { return loop->as<Loop>()->binding == Binding::Parallel; };
        Index& end = std::ranges::any_of(scope.loops, is_parallel) ? scratch.worker_bytes : scratch.shared_bytes;
        scratch.offsets[statement.id] = end;
        end = end + aligned_bytes(allocate->buffer.dtype, {span_of(allocate->buffer)});
    });
    return scratch;
}

}  // namespace Mln
