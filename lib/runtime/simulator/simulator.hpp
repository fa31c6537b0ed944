// Runs CUDA kernels that were retargeted to the host, and fails where a GPU would fault or race.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace Mln {

/// The simulated device's memory, which is the host's: the size of each allocation, by its address.
using Allocations = std::map<uintptr_t, size_t>;

struct SimulatedLaunch {
    std::string entry;
    std::array<uint32_t, 3> grid, block;
    uint32_t shared_bytes = 0;
    std::span<const uint64_t> arguments;
};

class SimulatedModule {
public:
    /// Takes what retarget_to_host made.
    explicit SimulatedModule(std::string_view image);
    ~SimulatedModule();

    /// How many arguments an entry takes. Throws Error if there is no such entry.
    size_t argument_count(const std::string& entry) const;
    /// Returns when every block has finished. Throws Error that names the entry, the thread and the fault.
    /// Launches on different threads do not disturb each other.
    void launch(const SimulatedLaunch& launch, const Allocations& memory) const;

private:
    struct Loaded;
    std::unique_ptr<Loaded> loaded_;
};

}  // namespace Mln
