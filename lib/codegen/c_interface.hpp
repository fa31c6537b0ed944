// What generated code hands to functions that are written in C: constant tables, strings, and the calls themselves.
#pragma once

#include "codegen/scalar_ops.hpp"

namespace Mln {

llvm::GlobalVariable* private_constant(llvm::Module& module, llvm::Constant* value);
/// With a zero byte after it.
llvm::GlobalVariable* c_string(llvm::Module& module, const std::string& text);

/// Calls through a pointer to a function whose parameters have the types of the arguments.
llvm::Value* call_through(Builder& builder, llvm::Type* result, llvm::Value* callee,
                          llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace Mln
