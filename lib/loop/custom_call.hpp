// A custom operator in a host program: a kernel with arguments but no body, and beside the program what it stands for.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// Integers, reals, bytes or strings, as mln_attribute has them.
using CustomValue = std::variant<std::vector<int64_t>, std::vector<double>, std::string, std::vector<std::string>>;
using CustomAttributes = std::map<std::string, CustomValue>;

struct CustomCall {
    std::string code;  ///< The operator's name.
    size_t slot = 0;   ///< In the table of mln_context.providers.
    std::string node;  ///< The model's name for this use of it.
    CustomAttributes attributes;
    std::vector<bool> given;  ///< For each input. The kernel has no argument for one that is left out.
};

/// By the names of their kernels.
using CustomCalls = std::map<std::string, CustomCall>;

/// A kernel is named after its opcodes, and CUSTOM never shares one.
inline constexpr std::string_view custom_kernel_prefix = "custom_";

inline bool is_custom(const Kernel& kernel) {
    return kernel.body.empty() && kernel.name.starts_with(custom_kernel_prefix);
}

}  // namespace Mln
