// Calls a graph with bytes: its inputs' elements one after another go in, and its outputs' come out likewise.
#pragma once

#include <mln/buffer.hpp>

#include "runtime/executor.hpp"

namespace Mln {

/// It keeps the shapes that the latest size gave.
class PackedCall {
public:
    PackedCall(std::span<const Dimension> dimensions, const LoadedModel::Entrypoint& entry)
        : dimensions_(dimensions), entry_(&entry) {}

    /// Throws Fault if no shapes of the inputs, or several, take that many bytes.
    Buffer run(Executor& executor, std::span<const std::byte> input);

private:
    void point_views_at(std::span<const std::byte> input);

    std::span<const Dimension> dimensions_;
    const LoadedModel::Entrypoint* entry_;
    std::optional<size_t> size_;
    std::vector<Runtime::TensorView> views_;
    std::vector<Buffer> aligned_;  ///< Copies of the inputs that do not start where their elements may.
};

/// The inputs' types and shapes at which they take `size` bytes together. At most one dimension may be open.
std::vector<Runtime::TensorView> shapes_for_size(std::span<const Dimension> dimensions,
                                                 const Metadata::Entrypoint& entry, size_t size);

}  // namespace Mln
