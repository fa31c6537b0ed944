#include "runtime/cuda/simulated_gpu.hpp"

#include <unistd.h>

#include <cstring>

namespace Mln::Cuda {
namespace {

/// As cuMemAlloc's.
constexpr std::align_val_t alignment{256};

}  // namespace

size_t SimulatedMemory::total_bytes() {
    static const auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return bytes;
}

Address SimulatedMemory::allocate(size_t bytes) {
    if (bytes == 0) throw Refusal(Result::InvalidValue, "an allocation cannot be empty");
    void* memory = bytes <= free_bytes() ? operator new(bytes, alignment, std::nothrow) : nullptr;
    if (!memory) throw Refusal(Result::OutOfMemory, "out of memory");
    std::memset(memory, 0xFF, bytes);
    allocations_.emplace(address_of(memory), bytes);
    used_ += bytes;
    return address_of(memory);
}

void SimulatedMemory::free(Address address) {
    const auto found = allocations_.find(address);
    if (found == allocations_.end()) throw Refusal(Result::InvalidValue, "no allocation starts at {:#x}", address);
    used_ -= found->second;
    allocations_.erase(found);
    operator delete(pointer_to(address), alignment);
}

void SimulatedMemory::check_device(Address address, size_t bytes) const {
    const auto after = allocations_.upper_bound(address);
    if (after != allocations_.begin()) {
        const auto [start, size] = *std::prev(after);
        const size_t offset = address - start;
        if (offset <= size && bytes <= size - offset) return;
        if (offset < size)
            throw Refusal(Result::InvalidValue, "{} bytes at offset {} do not fit in an allocation of {}", bytes,
                          offset, size);
    }
    throw Refusal(Result::InvalidValue, "{:#x} is not in the GPU's memory", address);
}

void SimulatedMemory::check_host(const void* pointer, size_t bytes) const {
    if (!pointer) throw Refusal(Result::InvalidValue, "the host's address is null");
    const auto after = allocations_.lower_bound(address_of(pointer) + bytes);
    if (after == allocations_.begin()) return;
    if (const auto [start, size] = *std::prev(after); start + size > address_of(pointer))
        throw Refusal(Result::InvalidValue, "{} is in the GPU's memory, and not the host's", pointer);
}

void SimulatedStream::add(Work work) {
    if (capture) {
        if (capture->invalidated) throw Refusal(Result::CaptureInvalidated, "an earlier error spoiled the capture");
        capture->work.push_back(std::move(work));
        return;
    }
    // A GPU's queue is bounded too.
    constexpr size_t longest_queue = 4096;
    if (queue_.size() >= longest_queue) run_to(done_ + 1);
    queue_.push_back(std::move(work));
}

void SimulatedStream::run_to(uint64_t position) {
    while (!has_reached(position)) {
        const Work work = std::move(queue_.front());
        queue_.pop_front();
        ++done_;
        try {
            work();
        } catch (...) {
            done_ = end();
            queue_.clear();
            throw;
        }
    }
}

void SimulatedStream::forbid_in_capture(std::string_view what) {
    if (!capture) return;
    capture->invalidated = true;
    throw Refusal(Result::CaptureUnsupported, "{} is not permitted while a stream is capturing", what);
}

}  // namespace Mln::Cuda
