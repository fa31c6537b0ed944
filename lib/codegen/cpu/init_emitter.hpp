// Emits NAME_init, which picks the CPU variant, and the place of the weights that it points the context at.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/variant.hpp"

namespace Mln {

void emit_init(llvm::Module& module, const std::string& name, std::span<const Variant> variants);

}  // namespace Mln
