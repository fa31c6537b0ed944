// Checks of loads, stores and subscripts.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <map>

#include "codegen/cuda/address_spaces.hpp"
#include "codegen/cuda/retarget.hpp"
#include "codegen/cuda/retarget_steps.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Simulator::Services;

struct MemoryUse {
    enum class Kind { Read, Write, Atomic };

    Kind kind;
    llvm::Use& pointer;
    llvm::Value* size;
    llvm::Align alignment;
};

size_t service_for(MemoryUse::Kind kind, unsigned space) {
    if (space == shared_space)
        return kind == MemoryUse::Kind::Read ? offsetof(Services, read_shared) : offsetof(Services, write_shared);
    if (kind == MemoryUse::Kind::Atomic) return offsetof(Services, atomic_global);
    return kind == MemoryUse::Kind::Read ? offsetof(Services, read_global) : offsetof(Services, write_global);
}

void require(ServiceBuilder& builder, llvm::Value* holds, const std::string& message) {
    if (holds == builder.getTrue()) return;
    llvm::Module& module = *builder.function().getParent();
    llvm::GlobalVariable* text = module.getNamedGlobal(message);
    if (!text) text = builder.CreateGlobalString(message, message);
    builder.CreateCall(module.getOrInsertFunction(bounds_check, builder.getVoidTy(), holds->getType(), text->getType()),
                       {holds, text});
}

void check_local(ServiceBuilder& builder, const MemoryUse& access, llvm::AllocaInst& local) {
    const llvm::DataLayout& layout = builder.function().getDataLayout();
    int64_t known = 0;
    llvm::Value* offset = llvm::GetPointerBaseWithConstantOffset(access.pointer.get(), known, layout) == &local
                              ? builder.getInt64(known)
                              : builder.CreateSub(builder.address(access.pointer), builder.address(&local));
    const auto bytes = local.getAllocationSize(layout);
    llvm::Value* limit = builder.getInt64(bytes ? bytes->getFixedValue() : 0);
    llvm::Value* inside = builder.CreateAnd(builder.CreateICmpULE(access.size, limit),
                                            builder.CreateICmpULE(offset, builder.CreateSub(limit, access.size)));
    llvm::Value* aligned = access.alignment <= local.getAlign()
                               ? builder.CreateIsNull(builder.CreateAnd(offset, access.alignment.value() - 1))
                               : builder.getFalse();
    require(builder, builder.CreateAnd(inside, aligned), "accesses local memory out of bounds or not aligned");
}

void check(ServiceBuilder& builder, const MemoryUse& access) {
    llvm::Value* object = llvm::getUnderlyingObject(access.pointer.get(), 0);
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(object)) return check_local(builder, access, *local);
    // The module's own tables are in no allocation.
    if (llvm::isa<llvm::GlobalVariable>(object)) return;
    llvm::Type* type = access.pointer->getType();
    const unsigned space = type->getPointerAddressSpace(), origin = object->getType()->getPointerAddressSpace();
    if (space != shared_space && origin == shared_space) fail("the simulator has no generic pointers to shared memory");
    // What is left in the generic space is a choice between pointers to local memory.
    if (space == 0 && origin == 0) return;
    access.pointer.set(
        builder.serve(service_for(access.kind, space), type,
                      {builder.address(access.pointer), access.size, builder.getInt64(access.alignment.value())}));
}

template <typename LoadOrStore>
void check_plain(ServiceBuilder& builder, LoadOrStore& instruction, MemoryUse::Kind kind) {
    const uint64_t size = builder.function().getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction));
    check(builder, {instruction.isAtomic() ? MemoryUse::Kind::Atomic : kind,
                    instruction.getOperandUse(LoadOrStore::getPointerOperandIndex()), builder.getInt64(size),
                    instruction.getAlign()});
    // One thread runs at a time, and the host's addresses need not be aligned as the GPU's are.
    instruction.setAtomic(llvm::AtomicOrdering::NotAtomic);
    instruction.setAlignment(llvm::Align(1));
    instruction.dropUnknownNonDebugMetadata();
}

void check_block_operation(ServiceBuilder& builder, llvm::MemIntrinsic& call) {
    llvm::Value* size = builder.CreateZExt(call.getLength(), builder.getInt64Ty());
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
        check(builder, {MemoryUse::Kind::Read, copy->getRawSourceUse(), size, copy->getSourceAlign().valueOrOne()});
        copy->setSourceAlignment(llvm::Align(1));
    }
    check(builder, {MemoryUse::Kind::Write, call.getRawDestUse(), size, call.getDestAlign().valueOrOne()});
    call.setDestAlignment(llvm::Align(1));
}

}  // namespace

void check_accesses(ServiceBuilder& builder) {
    for (llvm::Instruction* instruction : instructions_of(builder.function())) {
        builder.SetInsertPoint(instruction);
        if (auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction))
            check_plain(builder, *load, MemoryUse::Kind::Read);
        else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction))
            check_plain(builder, *store, MemoryUse::Kind::Write);
        else if (auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(instruction))
            check_block_operation(builder, *call);
        else if (instruction->isLifetimeStartOrEnd())
            instruction->eraseFromParent();  // It would let locals share their poisoned bytes.
        else if (instruction->mayReadOrWriteMemory() && !llvm::isa<llvm::CallInst>(instruction))
            fail("the simulator has no {}", instruction->getOpcodeName());
    }
}

void expand_requirements(ServiceBuilder& builder) {
    llvm::Function& function = builder.function();
    std::map<llvm::Value*, llvm::BasicBlock*> faults;
    const auto fault_block = [&](llvm::Value* message) {
        llvm::BasicBlock*& block = faults[message];
        if (block && llvm::isa<llvm::Constant>(message)) return block;
        block = llvm::BasicBlock::Create(function.getContext(), "", &function);
        builder.SetInsertPoint(block);
        builder.serve(offsetof(Services, fault), builder.getVoidTy(), {message});
        builder.CreateUnreachable();
        return block;
    };
    // Splitting a block moves its tail, so it is cheapest from the end.
    const std::vector<llvm::Instruction*> instructions = instructions_of(function);
    for (llvm::Instruction* instruction : llvm::reverse(instructions)) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
        if (!call || call->getCalledOperand()->getName() != bounds_check) continue;
        if (llvm::Value* holds = call->getArgOperand(0); holds != builder.getTrue()) {
            llvm::BasicBlock *before = call->getParent(), *after = before->splitBasicBlock(call);
            llvm::BasicBlock* fault = fault_block(call->getArgOperand(1));
            before->getTerminator()->eraseFromParent();
            builder.SetInsertPoint(before);
            builder.CreateCondBr(holds, after, fault);
        }
        call->eraseFromParent();
    }
}

}  // namespace Mln
