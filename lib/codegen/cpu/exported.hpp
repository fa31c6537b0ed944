// What the functions that an object exports have in common.
#pragma once

#include "codegen/frame.hpp"

namespace Mln {

/// A function that callers see. It uses no more than the baseline's instructions, so that it runs anywhere.
llvm::Function* declare_exported(llvm::Module& module, const std::string& symbol, llvm::Type* result,
                                 size_t pointer_parameters);

/// Returns a status if the condition holds.
void return_if(Frame& frame, llvm::Value* condition, int status);

}  // namespace Mln
