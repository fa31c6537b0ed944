// Emits NAME_init, which picks the CPU variant, and the place of the weights that it points the context at.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/variant.hpp"

namespace Mln {

void emit_init(llvm::Module& module, const std::string& name, std::span<const Variant> variants);

/// A function that callers see. It uses no more than the baseline's instructions, so that it runs anywhere.
llvm::Function* declare_exported(llvm::Module& module, const std::string& symbol, llvm::Type* result,
                                 size_t pointer_parameters);

/// Returns a status if the condition holds.
void return_if(Frame& frame, llvm::Value* condition, int status);

}  // namespace Mln
