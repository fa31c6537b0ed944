#include "codegen/cuda/retarget.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "codegen/c_interface.hpp"
#include "codegen/cuda/address_spaces.hpp"
#include "codegen/cuda/retarget_steps.hpp"
#include "codegen/link.hpp"
#include "codegen/machine.hpp"
#include "support/diagnostic.hpp"

namespace Mln {

llvm::Value* ServiceBuilder::member(llvm::Type* type, size_t offset) {
    return CreateLoad(type, CreateConstGEP1_64(getInt8Ty(), function_.getArg(0), offset));
}

llvm::Value* ServiceBuilder::serve(size_t offset, llvm::Type* result, std::vector<llvm::Value*> arguments) {
    arguments.insert(arguments.begin(), function_.getArg(0));
    return call_through(*this, result, member(getPtrTy(), offset), arguments);
}

llvm::Value* ServiceBuilder::address(llvm::Value* pointer) {
    llvm::Type* integer = function_.getDataLayout().getIntPtrType(pointer->getType());
    return CreateZExt(CreatePtrToInt(pointer, integer), getInt64Ty());
}

std::vector<llvm::Instruction*> instructions_of(llvm::Function& function) {
    const auto pointers = llvm::make_pointer_range(llvm::instructions(function));
    return {pointers.begin(), pointers.end()};
}

namespace {

/// Shared pointers become small numbers, which the simulator translates at each access.
void place_shared_memory(llvm::Module& module) {
    for (llvm::GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
        if (global.getAddressSpace() != shared_space) continue;
        if (!global.isDeclaration())
            fail("the simulator has no static shared memory, such as {}", global.getName().str());
        llvm::Constant* base =
            llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), Simulator::shared_base);
        global.replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(base, global.getType()));
        global.eraseFromParent();
    }
}

/// The x, y and z of an attribute such as "128,2", or zeros if there is none.
Simulator::Triple block_attribute(const llvm::Function& kernel, const char* name) {
    if (!kernel.hasFnAttribute(name)) return {};
    Simulator::Triple extents{1, 1, 1};
    llvm::StringRef rest = kernel.getFnAttribute(name).getValueAsString(), number;
    for (uint32_t& extent : extents) {
        std::tie(number, rest) = rest.split(',');
        if (!number.empty() && !llvm::to_integer(number.trim(), extent, 10)) bug("{} is not a list of numbers", name);
    }
    return extents;
}

/// See Simulator::Entry::arguments.
std::string argument_letters(const llvm::Function& kernel) {
    std::string letters(kernel.arg_size(), 'r');
    for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
        const llvm::Value* pointer = nullptr;
        if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) pointer = store->getPointerOperand();
        if (const auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) pointer = fill->getRawDest();
        if (!pointer || pointer->getType()->getPointerAddressSpace() == shared_space) continue;
        llvm::SmallVector<const llvm::Value*> objects;
        llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
        for (const llvm::Value* object : objects) {
            if (const auto* argument = llvm::dyn_cast<llvm::Argument>(object))
                letters[argument->getArgNo()] = 'w';
            else if (!llvm::isa<llvm::AllocaInst>(object))
                return std::string(kernel.arg_size(), 'w');
        }
    }
    return letters;
}

/// Moves the kernel's body to a function of the type of Simulator::Entry::run, after a block that loads the arguments.
llvm::Function& move_to_host_function(llvm::Function& kernel, const Target& target) {
    Builder builder(kernel.getContext());
    auto* type = llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()}, false);
    auto* function =
        llvm::Function::Create(type, llvm::Function::InternalLinkage, "kernel." + kernel.getName(), kernel.getParent());
    function->addFnAttr(llvm::Attribute::NoUnwind);
    // The checks take most of a kernel's time, so better code would not repay the time to generate it.
    function->addFnAttr(llvm::Attribute::OptimizeNone);
    function->addFnAttr(llvm::Attribute::NoInline);
    function->addFnAttr("target-cpu", baseline_cpu(target.architecture));
    function->addFnAttr("target-features",
                        join_as(target.features, [](const std::string& each) { return "+" + each; }, ","));

    builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", function));
    for (llvm::Argument& argument : kernel.args()) {
        llvm::Value* slot = builder.CreateConstGEP1_64(builder.getInt64Ty(), function->getArg(1), argument.getArgNo());
        argument.replaceAllUsesWith(
            builder.CreateBitOrPointerCast(builder.CreateLoad(builder.getInt64Ty(), slot), argument.getType()));
    }
    builder.CreateBr(&kernel.getEntryBlock());
    function->splice(function->end(), &kernel);
    return *function;
}

/// Gathers the allocas in the first block, and fills them with NaNs so that no result depends on what a stack held
/// before. Gives their size.
uint32_t poison_locals(llvm::Function& function) {
    llvm::BasicBlock& first = function.getEntryBlock();
    Builder builder(first.getTerminator());
    uint64_t total = 0;
    for (llvm::Instruction* instruction : instructions_of(function)) {
        auto* local = llvm::dyn_cast<llvm::AllocaInst>(instruction);
        if (!local) continue;
        const auto size = local->getAllocationSize(function.getDataLayout());
        if (!size) fail("the simulator has no local memory of variable size");
        local->moveBefore(first, first.begin());
        builder.CreateMemSet(local, builder.getInt8(0xFF), size->getFixedValue(), local->getAlign());
        total += size->getFixedValue() + local->getAlign().value();
    }
    return static_cast<uint32_t>(total);
}

void export_constant(llvm::Module& module, const std::string& name, llvm::Constant* value) {
    llvm::GlobalVariable* global = module.getOrInsertGlobal(name, value->getType());
    global->setInitializer(value);
    global->setConstant(true);
}

/// Replaces the kernel by a Simulator::Entry.
void retarget_entry(llvm::Function& kernel, const Target& target) {
    const std::string letters = argument_letters(kernel);
    const Simulator::Triple required = block_attribute(kernel, "nvvm.reqntid"),
                            most = block_attribute(kernel, "nvvm.maxntid");

    llvm::Function& function = move_to_host_function(kernel, target);
    ServiceBuilder builder(function);
    check_accesses(builder);
    const uint32_t local_bytes = poison_locals(function);
    const bool cooperates = replace_intrinsics(builder, target.gpu.architecture);
    expand_requirements(builder);
    replace_halves(function);

    llvm::Module& module = *kernel.getParent();
    export_constant(module, Simulator::entry_prefix + kernel.getName().str(),
                    llvm::ConstantStruct::getAnon({&function, builder.CreateGlobalString(letters, "", 0, &module),
                                                   llvm::ConstantDataArray::get(module.getContext(), required),
                                                   builder.getInt32(most[0] * most[1] * most[2]),
                                                   builder.getInt32(local_bytes), builder.getInt32(cooperates)}));
    kernel.eraseFromParent();
}

}  // namespace

std::string retarget_to_host(llvm::Module& module, const Target& target) {
    place_shared_memory(module);
    for (llvm::Function& function : llvm::make_early_inc_range(module))
        if (function.getCallingConv() == llvm::CallingConv::PTX_Kernel) retarget_entry(function, target);
    export_constant(module, Simulator::version_symbol,
                    llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), Simulator::interface_version));

    const Machine machine(target.triple, baseline_cpu(target.architecture));
    machine.adopt(module);
    // Nothing more: the checks must see the accesses that the GPU would make.
    machine.run_passes(module, "strip-dead-prototypes");
    return link_shared(machine.object(module));
}

}  // namespace Mln
