#include "codegen/target.hpp"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>
#include <mutex>

#include "codegen/cpu/x86_features.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

void register_targets() {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

llvm::Triple supported_triple(const std::string& text) {
    llvm::Triple triple(llvm::Triple::normalize(text));
    const bool known = triple.getArch() == llvm::Triple::x86_64 || triple.getArch() == llvm::Triple::aarch64;
    if (!known || !triple.isOSLinux() || triple.isX32()) {
        throw Error(Diagnostic{fmt::format("the target {} is not supported", quote(text)),
                               {},
                               {"the targets are x86_64-linux-gnu and aarch64-linux-gnu"}});
    }
    // One machine has one name, however it is spelt, so that a record matches.
    return llvm::Triple(llvm::Triple::getArchTypeName(triple.getArch()).str() + "-unknown-linux-gnu");
}

std::unique_ptr<llvm::MCSubtargetInfo> describe_cpu(const llvm::Triple& triple, const std::string& cpu) {
    std::string error;
    const llvm::Target& backend = *llvm::TargetRegistry::lookupTarget(triple, error);
    const std::unique_ptr<llvm::MCSubtargetInfo> generic(backend.createMCSubtargetInfo(triple, "", ""));
    if (!generic->isCPUStringValid(cpu)) {
        std::vector<std::string> names;
        for (const auto& description : generic->getAllProcessorDescriptions()) names.emplace_back(description.Key);
        throw Error(Diagnostic{
            fmt::format("{} has no CPU called {}", triple.getArchName().str(), quote(cpu)), {}, suggest(cpu, names)});
    }
    return std::unique_ptr<llvm::MCSubtargetInfo>(backend.createMCSubtargetInfo(triple, cpu, ""));
}

/// Cache sizes come from the CPU's name, not from the machine that builds, so that a build is the same everywhere.
CpuTraits traits_of(const Target& target) {
    const auto has = [&](const char* feature) { return std::ranges::count(target.features, feature) > 0; };
    if (target.architecture == Target::Architecture::Arm) return {16, 32, 512 << 10, true, has("dotprod")};
    if (has("avx512vl")) return {64, 32, 1024 << 10, false, has("avx512vnni")};
    return {has("avx") ? 32 : 16, 16, target.cpu.starts_with("znver") ? 512 << 10 : 256 << 10, false, has("avxvnni")};
}

}  // namespace

const char* baseline_cpu(Target::Architecture architecture) {
    return architecture == Target::Architecture::X86 ? "x86-64" : "generic";
}

GpuTraits find_gpu(const std::string& name) {
    std::vector<std::string> names;
    for (const int64_t architecture : {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121}) {
        const GpuTraits gpu{architecture};
        if (names.emplace_back(gpu.name()) == name) return gpu;
    }
    throw Error(Diagnostic{fmt::format("the CUDA architecture {} is not supported", quote(name)),
                           {},
                           {"the architectures are " + join(names), "code for one also runs on the later ones"}});
}

Target find_target(const std::optional<std::string>& triple, const std::optional<std::string>& cpu) {
    static std::once_flag registered;
    std::call_once(registered, register_targets);

    const std::string process = llvm::sys::getProcessTriple();
    const llvm::Triple parsed = supported_triple(triple.value_or(process));
    const bool this_machine = cpu.value_or("native") == "native" && parsed.getArch() == llvm::Triple(process).getArch();
    Target target{parsed.isX86() ? Target::Architecture::X86 : Target::Architecture::Arm, parsed.str()};
    target.cpu = this_machine ? llvm::sys::getHostCPUName().str() : cpu.value_or(baseline_cpu(target.architecture));

    const std::unique_ptr<llvm::MCSubtargetInfo> description = describe_cpu(parsed, target.cpu);
    if (parsed.isX86() && !this_machine && !description->checkFeatures("+64bit"))
        fail("the CPU {} cannot run 64-bit code", target.cpu);
    // A virtual machine may hide what its CPU's name promises.
    const llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
    const auto consider = [&](const std::string& name) {
        if (this_machine ? present.lookup(name) : description->checkFeatures("+" + name))
            target.features.push_back(name);
    };
    if (parsed.isX86())
        for (const X86Feature& feature : x86_features) consider(std::string(feature.name));
    else
        consider("dotprod");
    target.traits = traits_of(target);
    return target;
}

}  // namespace Mln
