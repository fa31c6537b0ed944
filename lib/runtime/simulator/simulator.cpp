#include "runtime/simulator/simulator.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/shared_library.hpp"
#include "runtime/simulator/grid.hpp"
#include "runtime/simulator/memory.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Simulator::Entry;
using Simulator::to_string;
using Simulator::Triple;

// The limits of every compute capability from 7.5 on.
constexpr Triple largest_grid{0x7FFFFFFF, 65535, 65535}, largest_block{1024, 1024, 64};
constexpr uint32_t most_threads = 1024;

bool is_within(const Triple& extents, const Triple& limits) {
    return std::ranges::equal(extents, limits,
                              [](uint32_t extent, uint32_t limit) { return extent >= 1 && extent <= limit; });
}

void check_launch(const Entry& entry, const SimulatedLaunch& launch) {
    const auto refuse = [&](const std::string& reason) {
        fail("cannot launch {} with grid {} and block {}: {}", launch.entry, to_string(launch.grid),
             to_string(launch.block), reason);
    };
    const uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
    if (!is_within(launch.grid, largest_grid)) refuse("no GPU takes such a grid");
    if (!is_within(launch.block, largest_block) || threads > most_threads) refuse("no GPU takes such a block");
    if (entry.required_block != Triple{} && launch.block != entry.required_block)
        refuse("it requires the block " + to_string(entry.required_block));
    if (entry.most_threads != 0 && threads > entry.most_threads)
        refuse(fmt::format("it takes at most {} threads", entry.most_threads));
    if (const size_t count = std::strlen(entry.arguments); launch.arguments.size() != count)
        refuse(fmt::format("it takes {} arguments, not {}", count, launch.arguments.size()));
}

}  // namespace

struct SimulatedModule::Loaded {
    SharedLibrary library;

    const Entry& entry(const std::string& name) const {
        try {
            return *static_cast<const Entry*>(library.symbol(Simulator::entry_prefix + name));
        } catch (const Error&) {
            fail("the simulated device code has no entry {}", name);
        }
    }
};

SimulatedModule::SimulatedModule(std::string_view image)
    : loaded_(std::make_unique<Loaded>(Loaded{SharedLibrary(image)})) {
    const uint32_t version = *static_cast<const uint32_t*>(loaded_->library.symbol(Simulator::version_symbol));
    if (version != Simulator::interface_version)
        fail("the device code is for version {} of the simulator, and this is version {}; build the model again",
             version, Simulator::interface_version);
}

SimulatedModule::~SimulatedModule() = default;

size_t SimulatedModule::argument_count(const std::string& entry) const {
    return std::strlen(loaded_->entry(entry).arguments);
}

void SimulatedModule::launch(const SimulatedLaunch& launch, const Allocations& memory) const {
    const Entry& entry = loaded_->entry(launch.entry);
    check_launch(entry, launch);
    Simulator::run_grid(entry, launch, memory);
}

}  // namespace Mln
