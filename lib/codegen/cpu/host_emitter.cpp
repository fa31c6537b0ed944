#include "codegen/cpu/host_emitter.hpp"

#include "codegen/cpu/entrypoint_emitter.hpp"
#include "codegen/cpu/init_emitter.hpp"
#include "codegen/cpu/kernel_emitter.hpp"
#include "codegen/cuda/code_table.hpp"
#include "schedule/constant_plan.hpp"
#include "schedule/placement.hpp"

namespace Mln {
namespace {

/// The model's names for what a kernel's first call computes, or else the kernel's own.
std::string source_of(const Kernel& kernel, const Program& program) {
    std::string source;
    for (const Host::Function& function : program.functions) {
        Host::walk(function.body, [&](const Host::Statement& statement) {
            const auto* call = std::get_if<Host::Call>(&statement.node);
            if (call && call->kernel == kernel.name && source.empty()) source = join(call->origins);
        });
    }
    return source.empty() ? kernel.name : source;
}

EmittedKernels emit_kernels(llvm::Module& module, std::optional<DeviceModule>& gpu, const Program& program,
                            const Target& target) {
    EmittedKernels kernels;
    for (const Kernel& kernel : program.kernels) {
        try {
            llvm::Function* function =
                kernel.device == Device::Cuda ? gpu->add(kernel, module) : emit_kernel(module, kernel, target);
            kernels[kernel.name] = {&kernel, function, checks_indices(kernel)};
        } catch (const Error& error) {
            fail("in {}: {}", source_of(kernel, program), error.diagnostics().front().message);
        }
    }
    return kernels;
}

}  // namespace

DeviceCode emit_program(llvm::Module& module, const Program& program, const std::string& name, const Target& target) {
    std::optional<DeviceModule> gpu;
    if (uses_gpu(program)) gpu.emplace(target);

    // Exported names are taken first. LLVM renames a kernel that would clash with one.
    emit_init(module, name, target);
    llvm::GlobalVariable* code_table = gpu ? declare_code_table(module, name) : nullptr;
    std::vector<llvm::Function*> entrypoints;
    for (const Host::Function& function : program.functions) {
        const std::string symbol = name + "_" + function.name;
        entrypoints.push_back(declare_entrypoint(module, symbol));
        emit_size_function(module, symbol + "_workspace_bytes", program, function, Device::Local);
        if (gpu) emit_size_function(module, symbol + "_device_workspace_bytes", program, function, Device::Cuda);
    }

    const EmittedKernels kernels = emit_kernels(module, gpu, program, target);
    for (size_t i = 0; i < entrypoints.size(); ++i)
        emit_entrypoint(entrypoints[i], program, program.functions[i], kernels);
    if (!gpu) return {};
    DeviceCode code = gpu->finish();
    fill_code_table(*code_table, code, device_constant_bytes(program));
    return code;
}

}  // namespace Mln
