#include "codegen/compile.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/cpu/host_emitter.hpp"

namespace Mln {
namespace {

/// Only cleaning up: the recorded steps have made the decisions, so nothing here unrolls, vectorises or inlines.
constexpr const char* pipeline =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

Owned<LLVMTargetMachineRef> machine_for(const Target& target) {
    LLVMTargetRef backend = nullptr;
    char* message = nullptr;
    if (LLVMGetTargetFromTriple(target.triple.c_str(), &backend, &message)) bug("{}", message);
    return {LLVMCreateTargetMachine(backend, target.triple.c_str(), baseline_cpu(target.architecture), "",
                                    LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault),
            LLVMDisposeTargetMachine};
}

/// Code generation changes the module that it is given, so it gets a copy.
std::string generate(LLVMTargetMachineRef machine, llvm::Module& module, LLVMCodeGenFileType type) {
    const Owned<LLVMModuleRef> copy(LLVMCloneModule(llvm::wrap(&module)), LLVMDisposeModule);
    LLVMMemoryBufferRef buffer = nullptr;
    char* message = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, copy.get(), type, &message, &buffer)) bug("{}", message);
    const Owned<LLVMMemoryBufferRef> owned(buffer, LLVMDisposeMemoryBuffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

}  // namespace

Code compile(const Program& program, const std::string& name, const Target& target, const CodeOptions& options) {
    const Owned<LLVMTargetMachineRef> machine = machine_for(target);
    const Owned<LLVMTargetDataRef> layout(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData);
    llvm::LLVMContext context;
    llvm::Module module(name, context);
    LLVMSetTarget(llvm::wrap(&module), target.triple.c_str());
    LLVMSetModuleDataLayout(llvm::wrap(&module), layout.get());
    emit_program(module, program, name, target);

    std::string faults;
    if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(module, &stream))
        bug("the generated code is not valid: {}", faults);
    const Owned<LLVMPassBuilderOptionsRef> defaults(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
    if (LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline, machine.get(), defaults.get()))
        bug("{}", LLVMGetErrorMessage(error));

    Code code{generate(machine.get(), module, LLVMObjectFile)};
    if (options.assembly) code.assembly = generate(machine.get(), module, LLVMAssemblyFile);
    if (options.llvm_ir) llvm::raw_string_ostream(code.llvm_ir) << module;
    return code;
}

}  // namespace Mln
