#include "codegen/cpu/cpu_check.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "codegen/cpu/arm_features.hpp"
#include "codegen/cpu/x86_features.hpp"

namespace Mln {
namespace {

using llvm::Value;

Value* has_all(Builder& builder, Value* bits, uint64_t wanted) {
    return builder.CreateICmpEQ(builder.CreateAnd(bits, wanted), llvm::ConstantInt::get(bits->getType(), wanted));
}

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

/// Under a hypervisor each CPUID takes microseconds, so no register is asked for twice.
class X86Cpu {
public:
    explicit X86Cpu(Frame& frame) : builder_(frame.builder), highest_leaf_(cpuid(builder_, 0, 0, X86Feature::Eax)) {
        constexpr uint32_t has_xgetbv = 1U << 27;
        saved_state_ = frame.choose(
            has_all(builder_, read(1, 0, X86Feature::Ecx), has_xgetbv), [&] { return saved_state(builder_); },
            [&] { return builder_.getInt32(0); });
    }

    Value* has(std::string_view name) {
        const X86Feature& feature = *std::ranges::find(x86_features, name, &X86Feature::name);
        Value* listed = has_all(builder_, read(feature.leaf, feature.subleaf, feature.result), 1U << feature.bit);
        return builder_.CreateAnd(listed, has_all(builder_, saved_state_, feature.saved_state));
    }

private:
    /// A subleaf that the CPU lacks reads as zeros, but a leaf reads as another.
    Value* read(uint32_t leaf, uint32_t subleaf, X86Feature::Register result) {
        Value*& bits = registers_[{leaf, subleaf, result}];
        if (bits) return bits;
        Value* exists = builder_.CreateICmpUGE(highest_leaf_, builder_.getInt32(leaf));
        return bits = builder_.CreateSelect(exists, cpuid(builder_, leaf, subleaf, result), builder_.getInt32(0));
    }

    Builder& builder_;
    Value* highest_leaf_;
    Value* saved_state_ = nullptr;
    std::map<std::tuple<uint32_t, uint32_t, X86Feature::Register>, Value*> registers_;
};

Value* arm_has(Frame& frame, std::string_view name) {
    const ArmFeature& feature = *std::ranges::find(arm_features, name, &ArmFeature::name);
    Builder& builder = frame.builder;
    const llvm::FunctionCallee getauxval =
        frame.module().getOrInsertFunction("getauxval", builder.getInt64Ty(), builder.getInt64Ty());
    return has_all(builder, builder.CreateCall(getauxval, {builder.getInt64(feature.word)}),
                   uint64_t{1} << feature.bit);
}

}  // namespace

Value* emit_missing_extensions(Frame& frame, Target::Architecture architecture,
                               std::span<const std::string> extensions) {
    Builder& builder = frame.builder;
    std::optional<X86Cpu> x86;
    if (architecture == Target::Architecture::X86) x86.emplace(frame);
    Value* missing = builder.getInt64(0);
    for (size_t bit = 0; bit < extensions.size(); ++bit) {
        Value* present = x86 ? x86->has(extensions[bit]) : arm_has(frame, extensions[bit]);
        missing = builder.CreateSelect(present, missing, builder.CreateOr(missing, uint64_t{1} << bit));
    }
    return missing;
}

}  // namespace Mln
