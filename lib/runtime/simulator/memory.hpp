// Global and shared memory as one launch sees them. Every access is checked for bounds, alignment and races.
//
// Two accesses race if they are by different threads, one of them writes, and no barrier of their block comes between
// them. That does not depend on which of them the simulator happens to run first.
#pragma once

#include <optional>

#include "runtime/simulator/history.hpp"
#include "runtime/simulator/interface.hpp"
#include "runtime/simulator/simulator.hpp"

namespace Mln::Simulator {

/// Faults throw Error, with a message that leaves it to the caller to name the thread that is running.
class Memory {
public:
    Memory(const Entry& entry, const SimulatedLaunch& launch, const Allocations& allocations);

    void start_block();
    void pass_barrier() { phase_ += phase_step; }
    /// What follows is done by this thread of the block.
    void switch_to(uint32_t thread) {
        thread_ = thread;
        now_ = phase_ + thread;
    }

    // These give the host's address.
    void* read_global(uint64_t address, uint64_t size, uint64_t alignment);
    void* write_global(uint64_t address, uint64_t size, uint64_t alignment);
    void* atomic_global(uint64_t address, uint64_t size, uint64_t alignment);
    void* read_shared(uint64_t address, uint64_t size, uint64_t alignment);
    void* write_shared(uint64_t address, uint64_t size, uint64_t alignment);

    /// The 16 bytes of a row for ldmatrix. They go to other lanes than the one that gave the address, so they count
    /// as read by several threads.
    const void* read_matrix_row(uint64_t address);
    void check_matrix_row(uint64_t address) const;

    // PTX ISA, "Data Movement and Conversion Instructions": cp.async, cp.async.commit_group and cp.async.wait_group.
    void copy_async(uint64_t to, uint64_t from, uint32_t size, uint32_t source_size);
    void commit_copies() { ++copies_[thread_].open_group; }
    void wait_for_copies(uint32_t groups_left);

private:
    static constexpr Stamp phase_step = 2048;
    /// In place of a thread's number.
    static constexpr Stamp several_threads = phase_step - 1;
    /// In place of a phase: a cp.async may write at any time until it is waited for.
    static constexpr Stamp in_flight = ~Stamp{0} - several_threads;

    struct Access {
        const char* verb;
        bool shared;
        uint64_t address, size;
    };

    struct Region {
        uint64_t start, size;
        std::optional<History> history;  ///< Only if the launch may write to it, which spares the weights.
    };

    struct Copies {
        struct Copy {
            uint64_t group;
            uint32_t offset, size;
        };
        std::vector<Copy> pending;  ///< Oldest first.
        uint64_t open_group = 0;
    };

    Region* add_region(uint64_t address);
    Region& global_region(const Access& access, uint64_t alignment);
    uint64_t shared_offset(const Access& access, uint64_t alignment) const;
    void* read_shared_as(Stamp reader, const Access& access, uint64_t alignment);
    void* write_shared_as(Stamp writer, const Access& access, uint64_t alignment);

    bool races(Stamp earlier, Stamp now) const { return earlier >= phase_ && earlier != now; }
    bool is_of_another_block(Stamp stamp) const { return stamp != 0 && stamp < block_start_; }
    void note_read(Uses& uses, Stamp reader) const;

    std::string describe(const Access& access) const;
    [[noreturn]] void fail_placement(Access access, uint64_t alignment) const;
    [[noreturn]] void fail_race(Access access, Stamp earlier, const char* earlier_verb) const;

    Stamp now_ = 0, phase_ = 0, block_start_ = 0;
    uint32_t thread_ = 0;
    Triple block_;
    const Allocations& allocations_;
    std::vector<Region> regions_;  ///< The allocations that have been used, which are few.
    std::vector<std::byte> shared_;
    History shared_history_;
    std::vector<Copies> copies_;  ///< By thread.
};

/// The x, y and z of the thread or block with this number, x being the fastest.
Triple coordinates(uint64_t number, const Triple& extents);
/// As in "(1, 0, 0)".
std::string to_string(const Triple& triple);

}  // namespace Mln::Simulator
