// Each kernel for the CPU is compiled in a module of its own. So kernels compile side by side, and the cache can serve
// those that an edit left alone. Their objects and the host's are then joined into one.
#include "codegen/compile.hpp"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "codegen/cpu/host_emitter.hpp"
#include "codegen/link.hpp"
#include "codegen/machine.hpp"
#include "codegen/stack_bound.hpp"
#include "codegen/symbols.hpp"
#include "codegen/target_key.hpp"
#include "codegen/weights_section.hpp"
#include "loop/strides.hpp"
#include "loop/text.hpp"
#include "support/cache/cache.hpp"
#include "support/diagnostic.hpp"
#include "support/jobs.hpp"

namespace Mln {
namespace {

/// What a kernel is called in its own object. Its real name has a number, which changes when a layer is added.
constexpr const char* plain_name = "mln.kernel";

/// The code of one module.
struct Part {
    std::string object;
    int64_t stack_bytes = 0;

    explicit Part(const Texts& entry) : object(entry.at(0)), stack_bytes(std::stoll(entry.at(1))) {}
};

/// One is slow to make, and serves only one thread at a time.
const Machine& machine_for(const Target& target) {
    thread_local std::map<std::string, Machine> machines;
    const InstructionSet baseline = baseline_instructions(target);
    return machines
        .try_emplace(fmt::format("{} {} {}", target.triple, baseline.cpu, baseline.features), target.triple,
                     baseline.cpu, baseline.features)
        .first->second;
}

/// Gives the entry of a Part.
Texts generate(llvm::Module& module, const Target& target, const FrameSizes::Bytes& linked = {}) {
    const Machine& machine = machine_for(target);
    machine.run_passes(module, clean_up_passes);
    const FrameSizes frames(module);
    std::string object = machine.object(module);
    return {std::move(object), std::to_string(frames.stack_bound(linked))};
}

Texts generate_kernel(const DeclaredKernel& declared) {
    llvm::LLVMContext context;
    llvm::Module module("", context);
    machine_for(declared.variant.target).adopt(module);
    llvm::Function* kernel = define_kernel(module, declared);
    kernel->setLinkage(llvm::Function::ExternalLinkage);
    kernel->setVisibility(llvm::Function::HiddenVisibility);
    for (llvm::Function& function : module)
        if (!function.isDeclaration())
            function.setName(plain_name + function.getName().substr(declared.kernel.name.size()).str());
    return generate(module, declared.variant.target);
}

Part compile_kernel(const DeclaredKernel& declared, const Cache& cache) {
    const auto key = [&] {
        return CacheKey()
            .add("kernel", compiler_identity(), key_of(declared.variant.target), structural_hash(declared.kernel))
            .digest();
    };
    Part part(cache.remember(key, [&] { return generate_kernel(declared); }));
    part.object = with_symbols_renamed(part.object, plain_name, declared.symbol);
    return part;
}

/// `kernels` is how many the module defines.
Part compile_module(const llvm::Module& module, const Target& target, const FrameSizes::Bytes& linked, size_t kernels,
                    const Cache& cache) {
    const auto key = [&] {
        return CacheKey().add("module", compiler_identity(), key_of(target), ir_of(module), linked).digest();
    };
    return Part(cache.remember(key, [&] { return generate(*llvm::CloneModule(module), target, linked); }, kernels));
}

Part compile_apart(const llvm::Module& host, const Target& target, std::span<const DeclaredKernel> kernels, size_t jobs,
                   const Cache& cache) {
    std::vector<std::optional<Part>> parts(kernels.size());
    run_jobs(kernels.size(), jobs, [&](size_t i) { parts[i] = compile_kernel(kernels[i], cache); });
    FrameSizes::Bytes linked;
    for (size_t i = 0; i < kernels.size(); ++i) linked[kernels[i].symbol] = parts[i]->stack_bytes;
    Part whole = compile_module(host, target, linked, 0, cache);
    if (kernels.empty()) return whole;

    Texts objects{std::move(whole.object)};
    for (std::optional<Part>& part : parts) objects.push_back(std::move(part->object));
    whole.object = with_hidden_symbols_local(link_relocatable(objects));
    return whole;
}

/// Puts the kernels' bodies into the host's module.
void define_kernels(llvm::Module& host, std::span<const DeclaredKernel> kernels) {
    for (const DeclaredKernel& declared : kernels) {
        llvm::Function *declaration = host.getFunction(declared.symbol), *definition = define_kernel(host, declared);
        declaration->replaceAllUsesWith(definition);
        definition->takeName(declaration);
        declaration->eraseFromParent();
    }
}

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

/// People read one file, so these have the kernels in the host's module.
void add_listings(llvm::Module& whole, const Target& target, const CodeOptions& options, Code& code) {
    const Machine& machine = machine_for(target);
    machine.run_passes(whole, clean_up_passes);
    if (options.assembly) code.assembly = machine.assembly(whole);
    if (options.llvm_ir) code.llvm_ir = ir_of(whole);
}

}  // namespace

Code compile(std::span<const Variant> variants, const std::string& name, const CodeOptions& options) {
    for (const Variant& variant : variants) refuse_strides(variant.program);
    const Target& target = variants.front().target;
    llvm::LLVMContext context;
    llvm::Module module(name, context);
    machine_for(target).adopt(module);
    auto [kernels, device] = emit_program(module, variants, name, options);
    if (options.weight_bytes > most_near_weight_bytes && target.architecture == Target::Architecture::X86)
        move_weights_far(module);

    // A microcontroller's kernels stay together, where they share their tables and nothing pads them apart.
    const bool is_one_module = target.traits.is_small;
    if (is_one_module) define_kernels(module, kernels);
    const Cache cache(CacheKind::Kernels, options.is_cached);
    Part whole = is_one_module ? compile_module(module, target, {}, kernels.size(), cache)
                               : compile_apart(module, target, kernels, options.jobs, cache);
    Code code{std::move(whole.object), {}, {}, std::move(device.ptx), std::move(device.llvm_ir), whole.stack_bytes};
    if (!options.assembly && !options.llvm_ir) return code;
    if (!is_one_module) define_kernels(module, kernels);
    add_listings(module, target, options, code);
    return code;
}

Code compile(const Program& program, const std::string& name, const Target& target, const CodeOptions& options) {
    return compile(std::array{Variant{program, target}}, name, options);
}

}  // namespace Mln
