// From a host program to machine code. This header, link.hpp and weights_section.hpp show nothing of LLVM.
#pragma once

#include "codegen/variant.hpp"
#include "loop/custom_call.hpp"

namespace Mln {

struct CodeOptions {
    bool llvm_ir = false;
    bool assembly = false;
    int64_t weight_bytes = 0;  ///< Of those that will be put into the object.
    CustomCalls custom_calls;  ///< One for each custom kernel.
    // These two never change the code.
    size_t jobs = 1;
    bool is_cached = false;  ///< Code is looked up in the cache, and kept there.
};

struct Code {
    std::string object;  ///< Relocatable ELF, without the weights.
    std::string llvm_ir, assembly;
    std::string ptx, device_llvm_ir;  ///< Empty if no kernel is on cuda.
    int64_t stack_bytes = 0;          ///< The most that a call of an exported function takes. See FrameSizes.
};

/// Takes programs in which every buffer has its place, the oldest CPU's first. Exported symbols start with `name`.
Code compile(std::span<const Variant> variants, const std::string& name, const CodeOptions& options = {});
Code compile(const Program& program, const std::string& name, const Target& target, const CodeOptions& options = {});

}  // namespace Mln
