// How a kernel that is on cuda falls into launches, and what the GPU's bindings mean.
//
// A loop bound to the grid is a launch. The loops and branches around it run on the host. Each run of other statements
// between launches is a launch too, of a single block, so a kernel that has taken no step still runs.
//
// In a launch, every thread goes through every statement. A loop bound to an axis of threads deals its iterations out
// along that axis. Where no loop around a statement has an axis, the threads along it all compute the same private
// values, and only the first of them stores to shared or global memory.
#pragma once

#include <array>

#include "loop/walk.hpp"
#include "transform/recorder.hpp"

namespace Mln {

inline constexpr int64_t warp_size = 32;
inline constexpr int64_t most_threads = 1024;  ///< In a block.
/// Every buffer in global or shared memory starts at a multiple of this, which is also the widest access.
inline constexpr int64_t widest_access_bytes = 16;

/// 0 for x, 1 for y and 2 for z.
constexpr size_t axis_of(Binding binding) {
    return static_cast<size_t>(binding) - static_cast<size_t>(is_grid(binding) ? Binding::GridX : Binding::ThreadX);
}

/// The axes of threads that a loop spreads its body over, as bits.
unsigned axes_of(const Loop& loop);

struct Launch {
    Launch(std::span<const Statement> statements, Scope scope);

    std::span<const Statement> statements;
    Scope scope;  ///< Its loops are the host's.
    std::array<Index, 3> grid{1, 1, 1};
    std::array<int64_t, 3> block{1, 1, 1};

    int64_t threads() const { return block[0] * block[1] * block[2]; }
    /// Those that have several threads, as bits.
    unsigned axes() const;
    /// Whether a loop's threads combine their results through shared memory, rather than within a warp.
    bool exchanges(const Loop& loop) const;
};

/// Whether the statement is a loop or a branch with launches inside.
bool runs_on_host(const Statement& statement);
/// Cuts a block that runs on the host into grid loops, statements that run on the host, and the runs between them.
std::vector<std::span<const Statement>> parts_of(const Block& block);
/// Whether such a part is a launch. A run that only allocates is not.
bool is_launch(std::span<const Statement> part);
std::vector<Launch> launches_of(const Kernel& kernel);
/// The kernel's body and the blocks of the statements that run on the host, each before those inside it.
std::vector<const Block*> host_blocks(const Kernel& kernel);
/// The declarations, but for those of global memory, that are used after the launch that they are in. The last comes
/// first.
std::vector<ElementId> stranded(const Kernel& kernel);

/// Where a launch keeps things in shared memory.
struct SharedMemory {
    /// In bytes: for each allocation, and for each loop that exchanges.
    std::map<ElementId, int64_t> offsets;
    int64_t bytes = 0;
};

SharedMemory shared_memory_of(const Launch& launch);
/// Of one copy of a buffer. A pipelined loop has one for each of its stages.
int64_t shared_bytes_of(const KernelBuffer& buffer);
/// The steps inside a loop that accumulate into what is declared outside it, one for each tuple of accumulators.
std::vector<const Accumulate*> reductions_of(const Loop& loop);

/// Why a kernel cannot be compiled for a GPU. broken_rule is this, and the test for missing barriers.
Refusal launch_obstacle(const Kernel& kernel);

}  // namespace Mln
