// Emits a kernel as a function for the CPU.
#pragma once

#include <array>

#include "codegen/frame.hpp"
#include "codegen/target.hpp"

namespace Mln {

/// The pointers that a kernel's function takes before its buffers and then its dimensions. It writes `.status` only
/// when it fails.
inline constexpr std::array kernel_preamble{".context", ".status", ".scratch", ".worker_scratch"};

/// The names of all its parameters.
std::vector<std::string> kernel_parameters(const Kernel& kernel);
/// That function, without a body.
llvm::Function* declare_kernel(llvm::Module& module, const Kernel& kernel, const Target& target);

llvm::Function* emit_kernel(llvm::Module& module, const Kernel& kernel, const Target& target);

}  // namespace Mln
