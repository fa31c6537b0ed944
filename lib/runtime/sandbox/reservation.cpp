#include "runtime/sandbox/reservation.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "artifact/fault.hpp"

namespace Mln {
namespace {

[[noreturn]] void fail_to_get(size_t bytes, std::string_view what) {
    fail_with(MLN_OUT_OF_MEMORY, "cannot get {} bytes of {} for the orchestration: {}", bytes, what,
              std::generic_category().message(errno));
}

}  // namespace

Reservation::Reservation(size_t bytes, size_t alignment)
    : mapped_bytes_(bytes + alignment),
      mapping_(mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (mapping_ == MAP_FAILED) fail_to_get(bytes, "address space");
    start_ = static_cast<uint8_t*>(mapping_) + -reinterpret_cast<uintptr_t>(mapping_) % alignment;
    // With huge pages, an instance that touches a few bytes would first clear megabytes.
    madvise(mapping_, mapped_bytes_, MADV_NOHUGEPAGE);
}

Reservation::~Reservation() {
    munmap(mapping_, mapped_bytes_);
}

void Reservation::open(size_t offset, size_t bytes) {
    if (mprotect(start_ + offset, bytes, PROT_READ | PROT_WRITE) != 0) fail_to_get(bytes, "memory");
}

}  // namespace Mln
