// NVVM's intrinsics as calls of the simulator.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <optional>

#include "codegen/c_interface.hpp"
#include "codegen/cuda/retarget.hpp"
#include "codegen/cuda/retarget_steps.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Simulator::Services;
using Simulator::WarpInstruction;
using Simulator::WarpOperation;

// The names that follow are without "llvm.nvvm.".

/// Its offset in the services.
std::optional<size_t> find_special_register(const std::string& name) {
    for (const auto& [family, offset] : {std::pair{"tid", offsetof(Services, tid)},
                                         {"ntid", offsetof(Services, ntid)},
                                         {"ctaid", offsetof(Services, ctaid)},
                                         {"nctaid", offsetof(Services, nctaid)}})
        for (size_t axis = 0; axis < 3; ++axis)
            if (name == fmt::format("read.ptx.sreg.{}.{}", family, "xyz"[axis]))
                return offset + axis * sizeof(uint32_t);
    return {};
}

std::optional<uint32_t> find_copy_size(llvm::StringRef name) {
    name.consume_back(".s");
    if (name == "cp.async.ca.shared.global.4") return 4;
    if (name == "cp.async.ca.shared.global.8") return 8;
    if (name == "cp.async.ca.shared.global.16" || name == "cp.async.cg.shared.global.16") return 16;
    return {};
}

std::optional<WarpInstruction> find_warp_instruction(const std::string& name, int64_t architecture) {
    if (name == "shfl.sync.bfly.i32") return WarpInstruction{WarpOperation::ShuffleButterfly};
    if (name == "mma.m16n8k8.row.col.f32.f32") return WarpInstruction{WarpOperation::MultiplyF16, 8};
    if (name == "mma.m16n8k16.row.col.f32.f32") return WarpInstruction{WarpOperation::MultiplyF16, 16};
    if (name == "mma.m16n8k16.row.col.bf16") return WarpInstruction{WarpOperation::MultiplyBF16, 16};
    for (const uint32_t count : {1U, 2U, 4U}) {
        // "For .target sm_75 or below, all threads must contain valid addresses", says the manual of ldmatrix.
        const uint32_t addresses = architecture <= 75 ? Simulator::warp_size : 8 * count;
        if (name == fmt::format("ldmatrix.sync.aligned.m8n8.x{}.b16.p3", count))
            return WarpInstruction{WarpOperation::LoadMatrices, count, addresses};
        if (name == fmt::format("ldmatrix.sync.aligned.m8n8.x{}.trans.b16.p3", count))
            return WarpInstruction{WarpOperation::LoadMatricesTransposed, count, addresses};
    }
    return {};
}

/// Whether the host's back end can take the call as it is, with no access that would go unchecked.
bool is_generic(const llvm::CallInst& call) {
    const llvm::Function& callee = *call.getCalledFunction();
    if (callee.getName() == bounds_check || llvm::isa<llvm::MemIntrinsic>(call)) return true;
    return callee.getIntrinsicID() != llvm::Intrinsic::not_intrinsic && !callee.isTargetIntrinsic() &&
           (call.doesNotAccessMemory() || llvm::isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(call));
}

class Replacer {
public:
    Replacer(ServiceBuilder& builder, int64_t architecture) : builder_(builder), architecture_(architecture) {}

    bool cooperates() const { return barriers_ > 0 || words_; }

    void replace(llvm::CallInst& call) {
        llvm::StringRef name = call.getCalledFunction()->getName();
        builder_.SetInsertPoint(&call);
        llvm::Value* result = name.consume_front("llvm.nvvm.") ? emit(name.str(), call) : nullptr;
        if (!result) fail("the simulator has no {}", call.getCalledFunction()->getName().str());
        if (!call.use_empty()) call.replaceAllUsesWith(result);
        call.eraseFromParent();
    }

private:
    /// Null for an intrinsic that is not known.
    llvm::Value* emit(const std::string& name, llvm::CallInst& call) {
        llvm::Type* nothing = builder_.getVoidTy();
        if (name == "barrier.cta.sync.aligned.all")
            return builder_.serve(offsetof(Services, barrier), nothing, {builder_.getInt32(++barriers_)});
        if (name == "cp.async.commit.group") return builder_.serve(offsetof(Services, commit_copies), nothing);
        if (name == "cp.async.wait.group")
            return builder_.serve(offsetof(Services, wait_for_copies), nothing, {call.getArgOperand(0)});
        if (const auto size = find_copy_size(name)) return emit_copy(call, *size);
        if (const auto instruction = find_warp_instruction(name, architecture_)) return emit_warp(call, *instruction);
        if (const auto offset = find_special_register(name)) {
            builder_.SetInsertPoint(builder_.function().getEntryBlock().getTerminator());
            return builder_.member(builder_.getInt32Ty(), *offset);
        }
        return nullptr;
    }

    llvm::Value* emit_copy(llvm::CallInst& call, uint32_t size) {
        llvm::Value* source_size = call.arg_size() > 2 ? call.getArgOperand(2) : builder_.getInt32(size);
        return builder_.serve(offsetof(Services, copy_async), builder_.getVoidTy(),
                              {builder_.address(call.getArgOperand(0)), builder_.address(call.getArgOperand(1)),
                               builder_.getInt32(size), source_size});
    }

    llvm::Value* word(unsigned number) {
        if (!words_) {
            llvm::Type* type = llvm::ArrayType::get(builder_.getInt32Ty(), std::tuple_size_v<Simulator::LaneWords>);
            words_ = Builder(&builder_.function().getEntryBlock().front()).CreateAlloca(type);
        }
        return builder_.CreateConstGEP1_64(builder_.getInt32Ty(), words_, number);
    }

    llvm::Constant* place(const WarpInstruction& instruction) {
        const std::array fields{static_cast<uint32_t>(instruction.operation), instruction.size,
                                instruction.valid_addresses};
        return private_constant(*builder_.function().getParent(),
                                llvm::ConstantDataArray::get(builder_.getContext(), fields));
    }

    llvm::Value* emit_warp(llvm::CallInst& call, const WarpInstruction& instruction) {
        llvm::Type* integer = builder_.getInt32Ty();
        for (const llvm::Use& operand : call.args())
            builder_.CreateStore(builder_.CreateBitOrPointerCast(operand, integer), word(operand.getOperandNo()));
        builder_.serve(offsetof(Services, warp), builder_.getVoidTy(), {place(instruction), words_});
        auto* results = llvm::dyn_cast<llvm::StructType>(call.getType());
        if (!results) return builder_.CreateLoad(call.getType(), words_);
        llvm::Value* result = llvm::PoisonValue::get(results);
        for (unsigned i = 0; i < results->getNumElements(); ++i)
            result = builder_.CreateInsertValue(result, builder_.CreateLoad(results->getElementType(i), word(i)), i);
        return result;
    }

    ServiceBuilder& builder_;
    int64_t architecture_;
    uint32_t barriers_ = 0;
    llvm::Value* words_ = nullptr;  ///< The thread's Simulator::LaneWords.
};

}  // namespace

bool replace_intrinsics(ServiceBuilder& builder, int64_t architecture) {
    Replacer replacer(builder, architecture);
    for (llvm::Instruction* instruction : instructions_of(builder.function())) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
        if (call && call->isInlineAsm()) fail("the simulator has no inline assembly");
        // Calls of services are indirect.
        if (call && call->getCalledFunction() && !is_generic(*call)) replacer.replace(*call);
    }
    return replacer.cooperates();
}

}  // namespace Mln
