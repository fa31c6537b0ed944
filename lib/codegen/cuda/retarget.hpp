// Turns NVPTX IR into host code for the runtime's simulator.
#pragma once

#include "codegen/target.hpp"

namespace llvm {
class Module;
}

namespace Mln {

/// `void (i1 holds, ptr message)`, which entries call before an access if the target is simulated. `holds` says whether
/// the subscripts are inside the buffer's shape, and `message` is a C string. PTX has no such calls.
inline constexpr const char* bounds_check = "mln.require";

/// Takes the optimised module, which it uses up, and gives the bytes of a shared object for the target's CPU.
std::string retarget_to_host(llvm::Module& module, const Target& target);

}  // namespace Mln
