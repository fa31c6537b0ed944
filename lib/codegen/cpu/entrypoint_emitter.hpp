// Translates one function of a host program.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/variant.hpp"

namespace Mln {

struct EmittedKernel {
    const Kernel* kernel;
    llvm::Function* function;  ///< For a kernel on cuda, the one that launches it.
    bool checks_indices;
    std::optional<size_t> slot;  ///< Of a custom operator.
};

using EmittedKernels = std::map<std::string, EmittedKernel>;

llvm::Function* declare_entrypoint(llvm::Module& module, const std::string& symbol);
void emit_entrypoint(llvm::Function* declared, const Program& program, const Host::Function& function,
                     const EmittedKernels& kernels);

/// Makes the entrypoint call the one of these that the context names.
void emit_dispatch(llvm::Function* declared, std::span<llvm::Function* const> variants);

/// Exports the size of an entrypoint's workspace on a device, which is enough for each variant. It is 0 for dimensions
/// that the entrypoint would refuse.
void emit_size_function(llvm::Module& module, const std::string& symbol, std::span<const Variant> variants,
                        size_t entrypoint, Device device);

}  // namespace Mln
