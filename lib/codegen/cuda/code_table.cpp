#include "codegen/cuda/code_table.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <mln/c/abi.h>
#include <mln/c/driver.h>

#include "codegen/c_interface.hpp"

namespace Mln {
namespace {

using llvm::Constant;

// These are spelt out field by field below.
static_assert(sizeof(mln_device_code) == 48 && sizeof(mln_device_kernel) == 32);

Constant* integer(llvm::Module& module, unsigned bits, uint64_t value) {
    return llvm::ConstantInt::get(llvm::Type::getIntNTy(module.getContext(), bits), value);
}

Constant* kernel_list(llvm::Module& module, std::span<const DeviceEntry> entries) {
    std::vector<Constant*> kernels;
    kernels.reserve(entries.size());
    for (const DeviceEntry& entry : entries) {
        std::vector<Constant*> fields{c_string(module, entry.name)};
        for (const int64_t number :
             {entry.block[0], entry.block[1], entry.block[2], entry.shared_bytes, entry.argument_count})
            fields.push_back(integer(module, 32, number));
        kernels.push_back(llvm::ConstantStruct::getAnon(fields));
    }
    return private_constant(module, llvm::ConstantStruct::getAnon(module.getContext(), kernels));
}

}  // namespace

llvm::GlobalVariable* declare_code_table(llvm::Module& module, const std::string& name) {
    llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
    llvm::Type* size = llvm::Type::getInt64Ty(module.getContext());
    return new llvm::GlobalVariable(module, llvm::StructType::get(pointer, size, pointer, size, size, size), true,
                                    llvm::GlobalValue::ExternalLinkage, nullptr, name + "_device_code");
}

void fill_code_table(llvm::GlobalVariable& table, const DeviceCode& code, int64_t weight_bytes) {
    llvm::Module& module = *table.getParent();
    llvm::GlobalVariable* image = c_string(module, code.image);
    image->setAlignment(llvm::Align(MLN_ALIGNMENT));
    table.setInitializer(llvm::ConstantStruct::getAnon(
        {image, integer(module, 64, code.image.size()), kernel_list(module, code.entries),
         integer(module, 64, code.entries.size()), integer(module, 64, 0), integer(module, 64, weight_bytes)}));
}

}  // namespace Mln
