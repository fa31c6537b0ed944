// What retargeted kernels and the simulator know of each other. Artifacts hold code that depends on all of it.
#pragma once

#include <array>
#include <cstdint>

namespace Mln::Simulator {

/// Rises with any change to this file. The image exports it as a uint32_t.
inline constexpr uint32_t interface_version = 1;
inline constexpr const char* version_symbol = "mln.simulator.version";
/// This and an entry's name make the symbol of its Entry.
inline constexpr const char* entry_prefix = "mln.entry.";

/// Where dynamic shared memory starts, in the addresses that kernels compute with.
inline constexpr uint64_t shared_base = 1024;
inline constexpr uint32_t warp_size = 32;

enum class WarpOperation : uint32_t {
    ShuffleButterfly,
    LoadMatrices,
    LoadMatricesTransposed,
    MultiplyF16,
    MultiplyBF16,
};

/// One for each instruction in the code, so its address tells the instruction's place.
struct WarpInstruction {
    WarpOperation operation;
    uint32_t size;             ///< How many matrices are loaded, or the k of a product.
    uint32_t valid_addresses;  ///< How many lanes of a load must give a valid address, used or not.
};

/// A lane's operands, in the order of the NVVM intrinsic's. The results replace them.
using LaneWords = std::array<uint32_t, 10>;

using Triple = std::array<uint32_t, 3>;

/// What a kernel calls in place of the GPU's instructions. After a fault a call does not return.
struct Services {
    /// Checks an access, and gives the host's address for it.
    using Access = void* (*)(Services*, uint64_t address, uint64_t size, uint64_t alignment);

    Access read_global, write_global, atomic_global, read_shared, write_shared;
    void (*copy_async)(Services*, uint64_t to, uint64_t from, uint32_t size, uint32_t source_size);
    void (*commit_copies)(Services*);
    void (*wait_for_copies)(Services*, uint32_t groups_left);
    void (*barrier)(Services*, uint32_t place);
    void (*warp)(Services*, const WarpInstruction*, LaneWords*);
    void (*fault)(Services*, const char* message);

    /// The special registers. A thread reads them as it starts.
    Triple tid, ntid, ctaid, nctaid;
};

struct Entry {
    void (*run)(Services*, const uint64_t* arguments);
    const char* arguments;  ///< A letter each: 'w' if the code may store through it, otherwise 'r'.
    Triple required_block;  ///< .reqntid, or zeros.
    uint32_t most_threads;  ///< The product of .maxntid, or zero.
    uint32_t local_bytes;
    uint32_t cooperates;  ///< Whether it has a barrier or a warp instruction.
};

}  // namespace Mln::Simulator
