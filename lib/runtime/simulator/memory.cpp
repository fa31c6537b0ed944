#include "runtime/simulator/memory.hpp"

#include <cstring>

#include "support/diagnostic.hpp"

namespace Mln::Simulator {
namespace {

constexpr uint64_t matrix_row_bytes = 16;

bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

bool is_aligned(uint64_t address, uint64_t alignment) {
    return (address & (alignment - 1)) == 0;
}

void* host_pointer(uint64_t address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the device's memory is the host's.
}

/// The last allocation that starts at or before the address.
const Allocations::value_type* allocation_before(const Allocations& allocations, uint64_t address) {
    const auto after = allocations.upper_bound(address);
    return after == allocations.begin() ? nullptr : &*std::prev(after);
}

}  // namespace

Triple coordinates(uint64_t number, const Triple& extents) {
    return {static_cast<uint32_t>(number % extents[0]), static_cast<uint32_t>(number / extents[0] % extents[1]),
            static_cast<uint32_t>(number / extents[0] / extents[1])};
}

std::string to_string(const Triple& triple) {
    return fmt::format("({}, {}, {})", triple[0], triple[1], triple[2]);
}

Memory::Memory(const Entry& entry, const SimulatedLaunch& launch, const Allocations& allocations)
    : block_(launch.block),
      allocations_(allocations),
      shared_(launch.shared_bytes),
      shared_history_(launch.shared_bytes),
      copies_(size_t{block_[0]} * block_[1] * block_[2]) {
    for (size_t i = 0; i < launch.arguments.size(); ++i)
        if (Region* region = entry.arguments[i] == 'w' ? add_region(launch.arguments[i]) : nullptr)
            region->history.emplace(region->size);
}

void Memory::start_block() {
    block_start_ = phase_ += phase_step;
    if (shared_.empty()) return;
    for (Copies& copies : copies_) {
        for (const Copies::Copy& copy : copies.pending)
            shared_history_.visit(copy.offset, copy.size, [](Uses& uses) { uses.write = 0; });
        copies.pending.clear();
    }
    std::memset(shared_.data(), 0xFF, shared_.size());  // A NaN of every float type.
}

Memory::Region* Memory::add_region(uint64_t address) {
    const auto* allocation = allocation_before(allocations_, address);
    if (!allocation) return nullptr;
    const auto known = std::ranges::find(regions_, allocation->first, &Region::start);
    return known != regions_.end() ? &*known : &regions_.emplace_back(Region{allocation->first, allocation->second});
}

inline Memory::Region& Memory::global_region(const Access& access, uint64_t alignment) {
    const auto holds = [&](const Region& region) { return access.address - region.start < region.size; };
    Region* region = regions_.data();
    const Region* const end = region + regions_.size();
    while (region != end && !holds(*region)) ++region;
    if (region == end) region = add_region(access.address);
    if (!region || !fits(access.address - region->start, access.size, region->size) ||
        !is_aligned(access.address, alignment))
        fail_placement(access, alignment);
    return *region;
}

inline uint64_t Memory::shared_offset(const Access& access, uint64_t alignment) const {
    const uint64_t offset = access.address - shared_base;
    if (!fits(offset, access.size, shared_.size()) || !is_aligned(access.address, alignment))
        fail_placement(access, alignment);
    return offset;
}

inline void Memory::note_read(Uses& uses, Stamp reader) const {
    uses.read = races(uses.read, reader) ? phase_ + several_threads : reader;
}

void* Memory::read_global(uint64_t address, uint64_t size, uint64_t alignment) {
    const Access access{"reads", false, address, size};
    if (Region& region = global_region(access, alignment); region.history)
        region.history->visit(address - region.start, size, [&](Uses& uses) {
            if (races(uses.write, now_) || is_of_another_block(uses.write)) fail_race(access, uses.write, "wrote");
            // No barrier makes another block's read safe, so it is the one to remember.
            if (!is_of_another_block(uses.read)) note_read(uses, now_);
        });
    return host_pointer(address);
}

void* Memory::write_global(uint64_t address, uint64_t size, uint64_t alignment) {
    const Access access{"writes", false, address, size};
    Region& region = global_region(access, alignment);
    if (!region.history) region.history.emplace(region.size);
    region.history->visit(address - region.start, size, [&](Uses& uses) {
        if (races(uses.write, now_) || is_of_another_block(uses.write)) fail_race(access, uses.write, "wrote");
        if (races(uses.read, now_) || is_of_another_block(uses.read)) fail_race(access, uses.read, "read");
        uses.write = now_;
    });
    return host_pointer(address);
}

void* Memory::atomic_global(uint64_t address, uint64_t size, uint64_t alignment) {
    global_region({"accesses", false, address, size}, alignment);
    return host_pointer(address);
}

[[gnu::always_inline]] inline void* Memory::read_shared_as(Stamp reader, const Access& access, uint64_t alignment) {
    const uint64_t offset = shared_offset(access, alignment);
    shared_history_.visit(offset, access.size, [&](Uses& uses) {
        if (races(uses.write, reader)) fail_race(access, uses.write, "wrote");
        note_read(uses, reader);
    });
    return shared_.data() + offset;
}

inline void* Memory::write_shared_as(Stamp writer, const Access& access, uint64_t alignment) {
    const uint64_t offset = shared_offset(access, alignment);
    shared_history_.visit(offset, access.size, [&](Uses& uses) {
        if (races(uses.write, now_)) fail_race(access, uses.write, "wrote");
        if (races(uses.read, now_)) fail_race(access, uses.read, "read");
        uses.write = writer;
    });
    return shared_.data() + offset;
}

void* Memory::read_shared(uint64_t address, uint64_t size, uint64_t alignment) {
    return read_shared_as(now_, {"reads", true, address, size}, alignment);
}

void* Memory::write_shared(uint64_t address, uint64_t size, uint64_t alignment) {
    return write_shared_as(now_, {"writes", true, address, size}, alignment);
}

const void* Memory::read_matrix_row(uint64_t address) {
    const Access access{"has ldmatrix read", true, address, matrix_row_bytes};
    return read_shared_as(phase_ + several_threads, access, matrix_row_bytes);
}

void Memory::check_matrix_row(uint64_t address) const {
    shared_offset(
        {"gives ldmatrix, which before sm_80 needs a valid row from every lane,", true, address, matrix_row_bytes},
        matrix_row_bytes);
}

/// The bytes move at once. No kernel can tell, since it is a fault to touch them before the wait.
void Memory::copy_async(uint64_t to, uint64_t from, uint32_t size, uint32_t source_size) {
    if (source_size > size) fail("asks cp.async for {} source bytes in a copy of {}", source_size, size);
    void* destination = write_shared_as(in_flight + thread_, {"has cp.async write", true, to, size}, size);
    std::memset(destination, 0, size);
    if (source_size > 0) std::memcpy(destination, read_global(from, source_size, size), source_size);
    Copies& copies = copies_[thread_];
    copies.pending.push_back({copies.open_group, static_cast<uint32_t>(to - shared_base), size});
}

/// A finished copy is like a store that its thread makes now: the others still need a barrier.
void Memory::wait_for_copies(uint32_t groups_left) {
    auto& [pending, open_group] = copies_[thread_];
    auto copy = pending.begin();
    for (; copy != pending.end() && copy->group + groups_left < open_group; ++copy)
        shared_history_.visit(copy->offset, copy->size, [this](Uses& uses) { uses.write = now_; });
    pending.erase(pending.begin(), copy);
}

/// Without the host's addresses, which change from run to run.
std::string Memory::describe(const Access& access) const {
    const std::string start = fmt::format("{} {} bytes", access.verb, access.size);
    if (access.shared)
        return fmt::format("{} at offset {} of shared memory", start,
                           static_cast<int64_t>(access.address - shared_base));
    const auto* allocation = allocation_before(allocations_, access.address);
    if (!allocation || access.address - allocation->first > allocation->second) return start + " of global memory";
    return fmt::format("{} at offset {} of a global allocation of {} bytes", start, access.address - allocation->first,
                       allocation->second);
}

void Memory::fail_placement(Access access, uint64_t alignment) const {
    if (!is_aligned(access.address, alignment)) fail("{}, which is not aligned to {}", describe(access), alignment);
    if (access.shared) fail("{}, outside the launch's {} bytes", describe(access), shared_.size());
    fail("{}, out of bounds", describe(access));
}

void Memory::fail_race(Access access, Stamp earlier, const char* earlier_verb) const {
    const Stamp thread = earlier % phase_step;
    const std::string who =
        thread == several_threads ? "other threads" : "thread " + to_string(coordinates(thread, block_));
    if (earlier >= in_flight) fail("{}, but {} has not waited for its cp.async to them", describe(access), who);
    if (earlier < block_start_) fail("{}, which another block {}: a race", describe(access), earlier_verb);
    fail("{}, which {} {} with no barrier between", describe(access), who, earlier_verb);
}

}  // namespace Mln::Simulator
