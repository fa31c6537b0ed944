#include "codegen/target.hpp"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <sys/auxv.h>

#include <algorithm>
#include <mutex>

#include "codegen/cpu/arm_features.hpp"
#include "codegen/cpu/x86_features.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

const std::vector<std::string> cortex_m_cpus{"cortex-m4", "cortex-m7"};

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
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTarget();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMAsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

bool is_cortex_m(const llvm::Triple& triple) {
    const llvm::Triple::EnvironmentType abi = triple.getEnvironment();
    return (triple.isThumb() || triple.isARM()) && triple.isLittleEndian() &&
           triple.getSubArch() == llvm::Triple::ARMSubArch_v7em && triple.getOS() == llvm::Triple::UnknownOS &&
           (abi == llvm::Triple::EABI || abi == llvm::Triple::EABIHF);
}

/// One machine has one name, however it is spelt, so that a record matches.
llvm::Triple supported_triple(const std::string& text) {
    const llvm::Triple triple(llvm::Triple::normalize(text));
    if (is_cortex_m(triple))
        return llvm::Triple("thumbv7em-unknown-none-" +
                            llvm::Triple::getEnvironmentTypeName(triple.getEnvironment()).str());
    const bool known = triple.getArch() == llvm::Triple::x86_64 || triple.getArch() == llvm::Triple::aarch64;
    if (!known || !triple.isOSLinux() || triple.isX32()) {
        throw Error(Diagnostic{
            fmt::format("the target {} is not supported", quote(text)),
            {},
            {"the targets are x86_64-linux-gnu, aarch64-linux-gnu, thumbv7em-none-eabi and thumbv7em-none-eabihf"}});
    }
    return llvm::Triple(llvm::Triple::getArchTypeName(triple.getArch()).str() + "-unknown-linux-gnu");
}

using Description = std::unique_ptr<llvm::MCSubtargetInfo>;

/// Without a CPU, it only knows the architecture's names.
Description describe(const llvm::Triple& triple, const std::string& cpu = "") {
    std::string error;
    return Description(llvm::TargetRegistry::lookupTarget(triple, error)->createMCSubtargetInfo(triple, cpu, ""));
}

/// For a name that the triple's architecture lacks.
std::vector<std::string> advice_on(const std::string& cpu, const llvm::Triple& triple) {
    if (cpu == "native") return {"that is this machine's CPU, which is of another architecture"};
    const std::string other = std::ranges::count(cortex_m_cpus, cpu) > 0 ? "thumbv7em-none-eabi"
                              : triple.isX86()                           ? "aarch64-linux-gnu"
                                                                         : "x86_64-linux-gnu";
    if (describe(llvm::Triple(other))->isCPUStringValid(cpu))
        return {fmt::format("it is a CPU of the target {}, and one build is for one target", other)};
    const Description architecture = describe(triple);
    std::vector<std::string> names;
    for (const auto& description : architecture->getAllProcessorDescriptions()) names.emplace_back(description.Key);
    return suggest(cpu, names);
}

Description describe_cpu(const llvm::Triple& triple, const std::string& cpu) {
    if (describe(triple)->isCPUStringValid(cpu)) return describe(triple, cpu);
    throw Error(Diagnostic{
        fmt::format("{} has no CPU called {}", triple.getArchName().str(), quote(cpu)), {}, advice_on(cpu, triple)});
}

Target cortex_m(const llvm::Triple& triple, const std::string& cpu) {
    if (std::ranges::count(cortex_m_cpus, cpu) == 0)
        throw Error(Diagnostic{
            fmt::format("thumbv7em has no CPU called {}", quote(cpu)), {}, {"its CPUs are " + join(cortex_m_cpus)}});
    Target target{Target::Architecture::CortexM, triple.str(), cpu};
    target.traits = {.vector_bytes = 4, .vector_registers = 13, .is_small = true};
    return target;
}

/// Cache sizes come from the CPU's name, not from the machine that builds, so that a build is the same everywhere.
CpuTraits traits_of(const Target& target) {
    const auto has = [&](const char* feature) { return std::ranges::count(target.features, feature) > 0; };
    if (target.architecture == Target::Architecture::Arm) return {16, 32, 512 << 10, true, has("dotprod"), has("bf16")};
    if (has("avx512vl")) return {64, 32, 1024 << 10, false, has("avx512vnni"), has("avx512bf16")};
    return {has("avx") ? 32 : 16, 16, target.cpu.starts_with("znver") ? 512 << 10 : 256 << 10, false, has("avxvnni")};
}

}  // namespace

const char* baseline_cpu(Target::Architecture architecture) {
    if (architecture == Target::Architecture::CortexM) return "cortex-m4";
    return architecture == Target::Architecture::X86 ? "x86-64" : "generic";
}

InstructionSet baseline_instructions(const Target& target) {
    if (target.architecture != Target::Architecture::CortexM) return {baseline_cpu(target.architecture)};
    // The FPU is optional on both cores, and double precision is on the M7. Only the hard-float ABI implies an FPU.
    return {target.cpu, target.triple.ends_with("hf") ? "-fp64" : "+soft-float,-fpregs"};
}

InstructionSet instructions_of(const Target& target) {
    InstructionSet set = baseline_instructions(target);
    for (const std::string& feature : target.features) set.features += (set.features.empty() ? "+" : ",+") + feature;
    return set;
}

bool includes(const Target& newer, const Target& older) {
    const auto is_there = [&](const std::string& feature) { return std::ranges::count(newer.features, feature) > 0; };
    return newer.triple == older.triple && std::ranges::all_of(older.features, is_there);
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
    if (is_cortex_m(parsed)) return cortex_m(parsed, cpu.value_or(baseline_cpu(Target::Architecture::CortexM)));
    const bool this_machine = cpu.value_or("native") == "native" && parsed.getArch() == llvm::Triple(process).getArch();
    Target target{parsed.isX86() ? Target::Architecture::X86 : Target::Architecture::Arm, parsed.str()};
    target.cpu = this_machine ? llvm::sys::getHostCPUName().str() : cpu.value_or(baseline_cpu(target.architecture));

    const Description description = describe_cpu(parsed, target.cpu);
    if (parsed.isX86() && !this_machine && !description->checkFeatures("+64bit"))
        fail("the CPU {} cannot run 64-bit code", target.cpu);
    // A virtual machine may hide what its CPU's name promises.
    const auto consider = [&](std::string_view name, bool is_here) {
        if (this_machine ? is_here : description->checkFeatures("+" + std::string(name)))
            target.features.emplace_back(name);
    };
    if (parsed.isX86()) {
        const llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
        for (const X86Feature& feature : x86_features) consider(feature.name, present.lookup(feature.name));
    } else {
        for (const ArmFeature& feature : arm_features)
            consider(feature.name, (getauxval(feature.word) >> feature.bit & 1) != 0);
    }
    target.traits = traits_of(target);
    return target;
}

}  // namespace Mln
