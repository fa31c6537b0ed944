// Runs the blocks of a launch one after another, and the threads of a block in turns.
#pragma once

#include "runtime/simulator/interface.hpp"
#include "runtime/simulator/simulator.hpp"

namespace Mln::Simulator {

/// The launch must suit the entry. Throws Error that names the entry, the block, the thread and the fault.
void run_grid(const Entry& entry, const SimulatedLaunch& launch, const Allocations& allocations);

}  // namespace Mln::Simulator
