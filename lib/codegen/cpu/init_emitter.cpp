#include "codegen/cpu/init_emitter.hpp"

#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include "codegen/cpu/cpu_check.hpp"
#include "codegen/cpu/exported.hpp"
#include "codegen/weights_section.hpp"

namespace Mln {
namespace {

using llvm::Value;

/// Emits NAME_missing_extensions, and gives what the frame's function gets from it.
Value* missing_extensions(Frame& caller, const std::string& name, std::span<const Variant> variants) {
    const std::vector<std::string> extensions = extensions_of(variants);
    if (extensions.empty()) return caller.builder.getInt64(0);
    Frame frame(declare_exported(caller.module(), name + "_missing_extensions", caller.builder.getInt64Ty(), 0), {});
    frame.builder.CreateRet(emit_missing_extensions(frame, variants.front().target.architecture, extensions));
    return caller.builder.CreateCall(frame.function());
}

/// The last variant up to the limit that lacks nothing, counted from 1, or else 0. A limit of 0 is none.
Value* best_variant(Builder& builder, std::span<const Variant> variants, Value* missing, Value* limit) {
    const std::vector<std::string> extensions = extensions_of(variants);
    const auto number = [&](size_t value) { return llvm::ConstantInt::get(limit->getType(), value); };
    Value *best = number(0), *last_allowed = builder.CreateSub(limit, number(1));
    for (size_t i = 0; i < variants.size(); ++i) {
        Value* runs = builder.CreateIsNull(builder.CreateAnd(missing, bits_among(extensions, variants[i].target)));
        best = builder.CreateSelect(builder.CreateAnd(runs, builder.CreateICmpULE(number(i), last_allowed)),
                                    number(i + 1), best);
    }
    return best;
}

/// An empty stand-in, whose section object_before_weights points at the real ones.
Value* weights_placeholder(llvm::Module& module) {
    auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), MLN_ALIGNMENT);
    auto* weights = new llvm::GlobalVariable(module, type, true, llvm::GlobalValue::PrivateLinkage,
                                             llvm::Constant::getNullValue(type), "weights");
    weights->setSection(weights_section);
    weights->setAlignment(llvm::Align(MLN_ALIGNMENT));
    return weights;
}

}  // namespace

void emit_init(llvm::Module& module, const std::string& name, std::span<const Variant> variants) {
    Frame frame(declare_exported(module, name + "_init", llvm::Type::getInt32Ty(module.getContext()), 1), {});
    Builder& builder = frame.builder;
    Value* context = frame.function()->getArg(0);
    const auto get = [&](size_t offset) { return frame.word(frame.size_type(), context, offset); };
    const auto set = [&](size_t offset, Value* value) {
        builder.CreateStore(value, frame.word_address(context, offset));
    };

    return_if(frame, builder.CreateIsNull(context), MLN_BAD_CONTEXT);
    Value* least_size = frame.size(frame.bytes_there(sizeof(mln_context)));
    return_if(frame, builder.CreateICmpULT(get(offsetof(mln_context, size)), least_size), MLN_BAD_CONTEXT);
    Value* missing = missing_extensions(frame, name, variants);
    Value* variant = best_variant(builder, variants, missing, get(offsetof(mln_context, variant)));
    set(offsetof(mln_context, variant), variant);
    return_if(frame, builder.CreateIsNull(variant), MLN_UNSUPPORTED_CPU);

    Value* weights = frame.word(builder.getPtrTy(), context, offsetof(mln_context, weights));
    set(offsetof(mln_context, weights),
        builder.CreateSelect(builder.CreateIsNull(weights), weights_placeholder(module), weights));
    set(offsetof(mln_context, workers),
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, get(offsetof(mln_context, workers)), frame.size(1)));
    builder.CreateRet(builder.getInt32(MLN_OK));
}

}  // namespace Mln
