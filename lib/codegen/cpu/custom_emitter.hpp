// Emits the calls of custom operators, which go through the table in mln_context.providers.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/target.hpp"
#include "loop/custom_call.hpp"

namespace Mln {

/// Returns MLN_BAD_CONTEXT from an entrypoint unless the table has an operator in each of these slots.
void require_operators(Frame& frame, const std::set<size_t>& slots);

/// A function like that of any kernel. It describes its arguments to the operator, and calls that.
llvm::Function* emit_custom_kernel(llvm::Module& module, const Kernel& kernel, const CustomCall& call,
                                   const Target& target);

}  // namespace Mln
