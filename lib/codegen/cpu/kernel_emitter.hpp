// Emits a kernel as a function for the CPU.
#pragma once

#include <array>

#include "codegen/frame.hpp"
#include "codegen/target.hpp"

namespace Mln {

/// The pointers that a kernel's function takes before its buffers and then its dimensions. It writes `.status` only
/// when it fails.
inline constexpr std::array kernel_preamble{".context", ".status", ".scratch", ".worker_scratch"};

llvm::Function* emit_kernel(llvm::Module& module, const Kernel& kernel, const Target& target);

}  // namespace Mln
