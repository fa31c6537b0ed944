#include "codegen/cpu/init_emitter.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include <algorithm>

#include "codegen/cpu/x86_features.hpp"
#include "codegen/link.hpp"

namespace Mln {
namespace {

using llvm::Value;

Value* cpuid(Builder& builder, uint32_t leaf, uint32_t subleaf, X86Feature::Register result) {
    llvm::Type* word = builder.getInt32Ty();
    auto* type = llvm::FunctionType::get(llvm::StructType::get(word, word, word, word), {word, word}, false);
    auto* instruction = llvm::InlineAsm::get(type, "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}", true);
    return builder.CreateExtractValue(
        builder.CreateCall(instruction, {builder.getInt32(leaf), builder.getInt32(subleaf)}), result);
}

Value* saved_state(Builder& builder) {
    llvm::Type* word = builder.getInt32Ty();
    auto* instruction =
        llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false), "xgetbv", "={ax},{cx},~{dx}", true);
    return builder.CreateCall(instruction, {builder.getInt32(0)});
}

void check_x86(Frame& frame, const Target& target) {
    constexpr uint32_t has_xgetbv = 1U << 27;
    Builder& builder = frame.builder;
    std::map<std::tuple<uint32_t, uint32_t, X86Feature::Register>, uint32_t> wanted;
    uint32_t state = 0;
    for (const X86Feature& feature : x86_features) {
        if (std::ranges::count(target.features, feature.name) == 0) continue;
        wanted[{feature.leaf, feature.subleaf, feature.result}] |= 1U << feature.bit;
        state |= feature.saved_state;
    }
    if (state != 0) wanted[{1, 0, X86Feature::Ecx}] |= has_xgetbv;
    if (wanted.empty()) return;

    const auto require = [&](Value* bits, uint32_t all) {
        return_if(frame, builder.CreateICmpNE(builder.CreateAnd(bits, all), builder.getInt32(all)),
                  MLN_UNSUPPORTED_CPU);
    };
    Value* highest_leaf = cpuid(builder, 0, 0, X86Feature::Eax);
    return_if(frame, builder.CreateICmpULT(highest_leaf, builder.getInt32(std::get<0>(wanted.rbegin()->first))),
              MLN_UNSUPPORTED_CPU);
    // A subleaf that the CPU lacks reads as zeros.
    for (const auto& [where, bits] : wanted) {
        const auto [leaf, subleaf, result] = where;
        require(cpuid(builder, leaf, subleaf, result), bits);
    }
    if (state != 0) require(saved_state(builder), state);
}

/// Linux answers a program's read of the register that lists the extensions, so this needs no C library.
void check_arm(Frame& frame, const Target& target) {
    constexpr uint64_t dot_product_field = uint64_t{0xF} << 44;
    if (std::ranges::count(target.features, "dotprod") == 0) return;
    Builder& builder = frame.builder;
    auto* read = llvm::InlineAsm::get(llvm::FunctionType::get(builder.getInt64Ty(), false), "mrs $0, ID_AA64ISAR0_EL1",
                                      "=r", true);
    return_if(frame, builder.CreateIsNull(builder.CreateAnd(builder.CreateCall(read), dot_product_field)),
              MLN_UNSUPPORTED_CPU);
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

llvm::Function* declare_exported(llvm::Module& module, const std::string& symbol, llvm::Type* result,
                                 size_t pointer_parameters) {
    if (module.getNamedValue(symbol)) fail("two functions would be called {}; rename an entrypoint", symbol);
    const std::vector<llvm::Type*> parameters(pointer_parameters, llvm::PointerType::get(module.getContext(), 0));
    auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                            llvm::Function::ExternalLinkage, symbol, module);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    return function;
}

void return_if(Frame& frame, Value* condition, int status) {
    frame.leave_if(condition, [&] { frame.builder.CreateRet(frame.builder.getInt32(status)); });
}

void emit_init(llvm::Module& module, const std::string& name, const Target& target) {
    Frame frame(declare_exported(module, name + "_init", llvm::Type::getInt32Ty(module.getContext()), 1), {});
    Builder& builder = frame.builder;
    Value* context = frame.function()->getArg(0);
    const auto set = [&](size_t offset, Value* value) {
        builder.CreateStore(value, builder.CreateConstGEP1_64(builder.getInt8Ty(), context, offset));
    };

    return_if(frame, builder.CreateIsNull(context), MLN_BAD_CONTEXT);
    Value* size = frame.field(builder.getInt64Ty(), context, offsetof(mln_context, size));
    return_if(frame, builder.CreateICmpULT(size, builder.getInt64(sizeof(mln_context))), MLN_BAD_CONTEXT);
    set(offsetof(mln_context, variant), builder.getInt64(0));
    if (target.architecture == Target::Architecture::X86) check_x86(frame, target);
    if (target.architecture == Target::Architecture::Arm) check_arm(frame, target);

    Value* weights = frame.field(builder.getPtrTy(), context, offsetof(mln_context, weights));
    set(offsetof(mln_context, weights),
        builder.CreateSelect(builder.CreateIsNull(weights), weights_placeholder(module), weights));
    Value* workers = frame.field(builder.getInt64Ty(), context, offsetof(mln_context, workers));
    set(offsetof(mln_context, workers),
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, workers, builder.getInt64(1)));
    set(offsetof(mln_context, variant), builder.getInt64(1));
    builder.CreateRet(builder.getInt32(MLN_OK));
}

}  // namespace Mln
