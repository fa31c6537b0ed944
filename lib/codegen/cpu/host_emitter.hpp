// Translates a host program into the functions that an object exports.
#pragma once

#include "codegen/cuda/device_module.hpp"
#include "loop/host.hpp"

namespace Mln {

/// Takes a program in which every buffer has its place. Gives the GPU's code, if any, which the module holds too.
DeviceCode emit_program(llvm::Module& module, const Program& program, const std::string& name, const Target& target);

}  // namespace Mln
