#include "codegen/cpu/exported.hpp"

#include <llvm/IR/Module.h>

#include "support/diagnostic.hpp"

namespace Mln {

llvm::Function* declare_exported(llvm::Module& module, const std::string& symbol, llvm::Type* result,
                                 size_t pointer_parameters) {
    if (module.getNamedValue(symbol)) fail("two functions would be called {}; rename an entrypoint", symbol);
    const std::vector<llvm::Type*> parameters(pointer_parameters, llvm::PointerType::get(module.getContext(), 0));
    auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                            llvm::Function::ExternalLinkage, symbol, module);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    return function;
}

void return_if(Frame& frame, llvm::Value* condition, int status) {
    frame.leave_if(condition, [&] { frame.builder.CreateRet(frame.builder.getInt32(status)); });
}

}  // namespace Mln
