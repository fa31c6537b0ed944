// The machine that code is generated for.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/gpu_strategy.hpp"

namespace Mln {

struct Target {
    enum class Architecture { X86, Arm, CortexM };

    Architecture architecture = Architecture::X86;
    std::string triple;
    std::string cpu;
    /// The extensions that kernels may use, by LLVM's names. NAME_init tests for just these.
    std::vector<std::string> features;
    CpuTraits traits;
    GpuTraits gpu;           ///< For the kernels that are on cuda.
    bool simulated = false;  ///< Those kernels become host code, which the runtime's simulator runs.
};

/// With neither, this machine. With only a foreign triple, its baseline. Throws Error for what it does not know.
Target find_target(const std::optional<std::string>& triple = {}, const std::optional<std::string>& cpu = {});

/// Whether a machine that runs `newer` also runs what is compiled for `older`.
bool includes(const Target& newer, const Target& older);

/// Takes a name such as "sm_80". Throws Error for one that it does not know, or that is too old.
GpuTraits find_gpu(const std::string& name);

/// The CPU that every machine of an architecture is at least.
const char* baseline_cpu(Target::Architecture architecture);

/// How LLVM is told which instructions it may use.
struct InstructionSet {
    std::string cpu, features;
};

/// That of the kernels.
InstructionSet instructions_of(const Target& target);
/// That of the code that runs before the CPU has been checked.
InstructionSet baseline_instructions(const Target& target);

}  // namespace Mln
