// Translates a host program into the functions that an object exports.
#pragma once

#include "codegen/target.hpp"
#include "loop/host.hpp"

namespace llvm {
class Module;
}

namespace Mln {

/// Takes a program in which every buffer has its place.
void emit_program(llvm::Module& module, const Program& program, const std::string& name, const Target& target);

}  // namespace Mln
