// The host's side of a kernel that is on cuda: its loops and branches around launches, and the calls of the driver.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/target.hpp"
#include "loop/launch.hpp"

namespace Mln {

/// The names of what a launch's entry takes: `.status`, `.scratch`, the arguments that it uses, and then indices.
std::vector<std::string> entry_parameters(const Kernel& kernel, const Launch& launch);

/// `launches` are the kernel's, and their entries have the positions from `first_entry` on.
llvm::Function* emit_launcher(llvm::Module& host, const Kernel& kernel, std::span<const Launch> launches,
                              size_t first_entry, const Target& target);

}  // namespace Mln
