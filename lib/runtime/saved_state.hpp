// The form in which a session's state is saved. docs/runtime.md describes it.
#pragma once

#include "artifact/metadata.hpp"
#include "runtime/values.hpp"

namespace Mln {

/// Leaves out the stretches that are all zeros, such as the unused part of a cache.
std::vector<std::byte> pack_state(const Metadata& metadata, std::span<const std::byte> state,
                                  const ApplicationState& application);

/// A saved state that has been checked. It points into the bytes that it was made from.
class SavedState {
public:
    /// Throws Fault if the bytes are damaged, of a later version, or the state of a model with another layout.
    SavedState(const Metadata& metadata, std::span<const std::byte> saved);

    /// `state` must be all zeros.
    void copy_to(std::span<std::byte> state) const;
    ApplicationState application() const;

private:
    struct Run {
        size_t offset;
        std::string_view bytes;
    };

    struct Value {
        std::string_view name, bytes;
    };

    std::vector<Run> runs_;
    std::vector<Value> values_;
    uint64_t graph_revision_ = 0;
};

}  // namespace Mln
