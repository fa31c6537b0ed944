// Memory for state, of which a session often uses little.
#pragma once

#include <cstddef>
#include <span>

namespace Mln {

/// It starts as zeros, and a page of it becomes resident only when it is written.
class ZeroedMemory {
public:
    /// Throws std::bad_alloc.
    explicit ZeroedMemory(size_t bytes);
    ZeroedMemory(const ZeroedMemory&) = delete;
    ZeroedMemory& operator=(const ZeroedMemory&) = delete;
    ~ZeroedMemory();

    std::span<std::byte> bytes() const { return bytes_; }
    /// Makes it zeros again, and gives its pages back unless they are few.
    void clear();

private:
    std::span<std::byte> bytes_;
};

}  // namespace Mln
