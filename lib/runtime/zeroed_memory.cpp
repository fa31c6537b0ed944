#include "runtime/zeroed_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace Mln {
namespace {

/// Up to this size, as for a recurrent cell, writing zeros is quicker than getting the pages anew.
constexpr size_t most_bytes_kept = 64 << 10;

}  // namespace

ZeroedMemory::ZeroedMemory(size_t bytes) {
    if (bytes == 0) return;
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    bytes_ = {static_cast<std::byte*>(start), bytes};
    // With huge pages, the first token of each head would make all of a cache resident.
    madvise(start, bytes, MADV_NOHUGEPAGE);
}

ZeroedMemory::~ZeroedMemory() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void ZeroedMemory::clear() {
    // Pages that the program has locked cannot be given back.
    if (bytes_.size() <= most_bytes_kept || madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED) != 0)
        std::ranges::fill(bytes_, std::byte{0});
}

}  // namespace Mln
