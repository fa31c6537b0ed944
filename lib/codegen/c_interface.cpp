#include "codegen/c_interface.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace Mln {

llvm::GlobalVariable* private_constant(llvm::Module& module, llvm::Constant* value) {
    return new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::PrivateLinkage, value);
}

llvm::GlobalVariable* c_string(llvm::Module& module, const std::string& text) {
    return private_constant(module, llvm::ConstantDataArray::getString(module.getContext(), text));
}

llvm::Value* call_through(Builder& builder, llvm::Type* result, llvm::Value* callee,
                          llvm::ArrayRef<llvm::Value*> arguments) {
    std::vector<llvm::Type*> types;
    types.reserve(arguments.size());
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    return builder.CreateCall(llvm::FunctionType::get(result, types, false), callee, arguments);
}

}  // namespace Mln
