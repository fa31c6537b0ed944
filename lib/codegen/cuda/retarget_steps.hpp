// The rewrites that retarget_to_host makes of each entry.
#pragma once

#include "codegen/scalar_ops.hpp"
#include "runtime/simulator/interface.hpp"

namespace Mln {

/// A builder for an entry's host form, whose first argument is the Simulator::Services.
class ServiceBuilder : public Builder {
public:
    explicit ServiceBuilder(llvm::Function& function) : Builder(function.getContext()), function_(function) {}

    llvm::Function& function() const { return function_; }
    /// Loads the member of the services at this offset.
    llvm::Value* member(llvm::Type* type, size_t offset);
    /// Calls the member at this offset, with the services before the arguments.
    llvm::Value* serve(size_t offset, llvm::Type* result, std::vector<llvm::Value*> arguments = {});
    /// The i64 that the GPU would have for a pointer. The module must still have the GPU's data layout.
    llvm::Value* address(llvm::Value* pointer);

private:
    llvm::Function& function_;
};

/// A list that stays as it is while instructions are added.
std::vector<llvm::Instruction*> instructions_of(llvm::Function& function);

/// Puts a check before each load and store. Those of local memory become calls of `bounds_check`.
void check_accesses(ServiceBuilder& builder);
/// Turns calls of `bounds_check` into branches.
void expand_requirements(ServiceBuilder& builder);
/// Turns NVVM intrinsics into services. Says whether there is a barrier or a warp instruction among them.
bool replace_intrinsics(ServiceBuilder& builder, int64_t architecture);
/// Holds halves and bfloats as their bits, since the host's back end would call a library to convert them.
void replace_halves(llvm::Function& function);

}  // namespace Mln
