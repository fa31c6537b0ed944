// Translates a host program into the functions that an object exports.
#pragma once

#include "codegen/cuda/device_module.hpp"
#include "codegen/variant.hpp"
#include "loop/custom_call.hpp"

namespace Mln {

/// Takes programs in which every buffer has its place. Gives the GPU's code, if any, which the module holds too.
DeviceCode emit_program(llvm::Module& module, std::span<const Variant> variants, const std::string& name,
                        const CustomCalls& custom_calls);

}  // namespace Mln
