#include "codegen/compile.hpp"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/cpu/host_emitter.hpp"
#include "codegen/link.hpp"
#include "codegen/machine.hpp"
#include "codegen/stack_bound.hpp"
#include "loop/strides.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

void move_weights_far(llvm::Module& module) {
    for (llvm::GlobalVariable& global : module.globals()) {
        if (global.getSection() != weights_section) continue;
        global.setSection(far_weights_section);
        global.setCodeModel(llvm::CodeModel::Large);
    }
}

void refuse_strides(const Program& program) {
    for (const Kernel& kernel : program.kernels)
        if (const auto reason = require_unit_strides(kernel))
            fail("kernel {} cannot be compiled: {}", kernel.name, *reason);
}

}  // namespace

Code compile(std::span<const Variant> variants, const std::string& name, const CodeOptions& options) {
    for (const Variant& variant : variants) refuse_strides(variant.program);
    const Target& target = variants.front().target;
    const InstructionSet baseline = baseline_instructions(target);
    const Machine machine(target.triple, baseline.cpu, baseline.features);
    llvm::LLVMContext context;
    llvm::Module module(name, context);
    machine.adopt(module);
    DeviceCode device = emit_program(module, variants, name, options.custom_calls);
    if (options.weight_bytes > most_near_weight_bytes && target.architecture == Target::Architecture::X86)
        move_weights_far(module);
    machine.run_passes(module, clean_up_passes);

    Code code;
    {
        const FrameSizes frames(module);
        code.object = machine.object(module);
        code.stack_bytes = frames.stack_bound();
    }
    if (options.assembly) code.assembly = machine.assembly(module);
    if (options.llvm_ir) llvm::raw_string_ostream(code.llvm_ir) << module;
    code.ptx = std::move(device.ptx);
    code.device_llvm_ir = std::move(device.llvm_ir);
    return code;
}

Code compile(const Program& program, const std::string& name, const Target& target, const CodeOptions& options) {
    return compile(std::array{Variant{program, target}}, name, options);
}

}  // namespace Mln
