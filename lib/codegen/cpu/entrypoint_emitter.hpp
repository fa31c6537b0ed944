// Translates one function of a host program.
#pragma once

#include "codegen/frame.hpp"
#include "loop/host.hpp"

namespace Mln {

struct EmittedKernel {
    const Kernel* kernel;
    llvm::Function* function;  ///< For a kernel on cuda, the one that launches it.
    bool checks_indices;
};

using EmittedKernels = std::map<std::string, EmittedKernel>;

llvm::Function* declare_entrypoint(llvm::Module& module, const std::string& symbol);
void emit_entrypoint(llvm::Function* declared, const Program& program, const Host::Function& function,
                     const EmittedKernels& kernels);

/// Exports the size of the function's workspace on a device. That is 0 for dimensions that the entrypoint would refuse.
void emit_size_function(llvm::Module& module, const std::string& symbol, const Program& program,
                        const Host::Function& function, Device device);

}  // namespace Mln
