#include "codegen/cuda/device_module.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>

#include "codegen/cuda/address_spaces.hpp"
#include "codegen/cuda/entry_emitter.hpp"
#include "codegen/cuda/launcher.hpp"
#include "codegen/cuda/retarget.hpp"
#include "codegen/machine.hpp"
#include "codegen/target_key.hpp"

namespace Mln {
namespace {

constexpr const char* triple = "nvptx64-nvidia-cuda";
/// Of 8 bytes each. PTX 8.1 raised the limit.
constexpr int64_t usual_most_arguments = 512, most_arguments = 4095;

/// The oldest PTX that has all that is needed, so that old drivers can load it.
Machine machine_for(const GpuTraits& gpu, std::span<const DeviceEntry> entries) {
    const auto is_wide = [](const DeviceEntry& entry) { return entry.argument_count > usual_most_arguments; };
    int version = std::ranges::any_of(entries, is_wide) ? 81 : 78;
    if (gpu.architecture > 90) version = gpu.architecture == 110 ? 90 : 88;
    return {triple, gpu.name(), fmt::format("+ptx{}", version)};
}

llvm::Function* declare_entry(llvm::Module& module, const std::string& name, const Launch& launch,
                              std::span<const std::string> parameters) {
    llvm::LLVMContext& context = module.getContext();
    std::vector<llvm::Type*> types;
    for (const std::string& parameter : parameters)
        types.push_back(launch.scope.ranges.declares(parameter)
                            ? static_cast<llvm::Type*>(llvm::Type::getInt64Ty(context))
                            : llvm::PointerType::get(context, global_space));
    auto* function = llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                                            llvm::Function::ExternalLinkage, name, module);
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    function->addFnAttr(llvm::Attribute::Convergent);
    function->addFnAttr("nvvm.reqntid", fmt::format("{},{},{}", launch.block[0], launch.block[1], launch.block[2]));
    // Otherwise ptxas spills a register or two to fit one more block, for which shared memory may have no room.
    if (shared_memory_of(launch).bytes > 0) function->addFnAttr("nvvm.minctasm", "1");
    for (llvm::Argument& parameter : function->args()) {
        if (!parameter.getType()->isPointerTy()) continue;
        parameter.addAttr(llvm::Attribute::getWithAlignment(context, llvm::Align(widest_access_bytes)));
        // What another thread may write must not be taken to stay the same across a barrier.
        const auto buffer = launch.scope.buffers.find(parameters[parameter.getArgNo()]);
        if (buffer == launch.scope.buffers.end() || buffer->second->role == Role::Output) continue;
        parameter.addAttr(llvm::Attribute::NoAlias);
        parameter.addAttr(llvm::Attribute::ReadOnly);
    }
    return function;
}

void remove_bounds_checks(llvm::Module& module) {
    llvm::Function* check = module.getFunction(bounds_check);
    if (!check) return;
    while (!check->use_empty()) llvm::cast<llvm::Instruction>(check->user_back())->eraseFromParent();
    check->eraseFromParent();
}

/// A product of 16 bits is one that LLVM has merged with its rounding, which must stay.
bool may_be_fused(const llvm::Instruction& product) {
    if (!product.hasOneUse() || product.getType()->getScalarSizeInBits() == 16) return false;
    const unsigned reader = product.user_back()->getOpcode();
    return reader == llvm::Instruction::FAdd || reader == llvm::Instruction::FSub;
}

/// Unlike a CPU's back end, NVPTX and ptxas fuse a product into a sum even if it has other readers. These would then
/// see two different numbers, and round(5 * 0.1f) would be 1.
void limit_fusion(llvm::Module& module) {
    for (llvm::Function& function : module)
        for (llvm::Instruction& instruction : llvm::instructions(function))
            if (instruction.getOpcode() == llvm::Instruction::FMul && !may_be_fused(instruction))
                instruction.setHasAllowContract(false);
}

void clean_up(const Machine& machine, llvm::Module& module) {
    machine.run_passes(module, fmt::format("{},function(scalarize-masked-mem-intrin),globaldce", clean_up_passes));
    limit_fusion(module);
}

}  // namespace

DeviceModule::DeviceModule(const Target& target)
    : target_(target),
      context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("device", *context_)) {}

DeviceModule::~DeviceModule() = default;

llvm::Function* DeviceModule::add(const Kernel& kernel, llvm::Module& host) {
    if (const Refusal obstacle = launch_obstacle(kernel)) fail("kernel {}: {}", kernel.name, *obstacle);
    if (entries_.empty()) machine_for(target_.gpu, {}).adopt(*module_);
    const std::vector<Launch> launches = launches_of(kernel);
    const size_t first = entries_.size();
    ++kernel_count_;
    for (const Launch& launch : launches) {
        const std::vector<std::string> parameters = entry_parameters(kernel, launch);
        const DeviceEntry& entry =
            entries_.emplace_back(DeviceEntry{fmt::format("{}_launch{}", kernel.name, entries_.size() - first),
                                              launch.block, shared_memory_of(launch).bytes, std::ssize(parameters)});
        if (entry.shared_bytes > target_.gpu.shared_bytes())
            fail("kernel {} needs {} bytes of shared memory, and {} has {}", kernel.name, entry.shared_bytes,
                 target_.gpu.name(), target_.gpu.shared_bytes());
        if (entry.argument_count > most_arguments)
            fail("kernel {} needs {} arguments, and a GPU takes {}", kernel.name, entry.argument_count, most_arguments);
        EntryEmitter(kernel, launch, target_, declare_entry(*module_, entry.name, launch, parameters))
            .emit_function(parameters);
    }
    return emit_launcher(host, kernel, launches, first, target_);
}

DeviceCode DeviceModule::finish(const Cache& cache) {
    const Machine machine = machine_for(target_.gpu, entries_);
    machine.adopt(*module_);
    const auto key = [&] {
        return CacheKey().add("device", compiler_identity(), key_of(target_), ir_of(*module_)).digest();
    };
    const auto generate = [&] {
        std::string simulated;
        if (target_.simulated) {
            const std::unique_ptr<llvm::Module> checked = llvm::CloneModule(*module_);
            clean_up(machine, *checked);
            simulated = retarget_to_host(*checked, target_);
            remove_bounds_checks(*module_);
        }
        clean_up(machine, *module_);
        return Texts{ir_of(*module_), machine.assembly(*module_), simulated};
    };
    const Texts texts = cache.remember(key, generate, kernel_count_);
    DeviceCode code{std::move(entries_)};
    code.llvm_ir = texts.at(0);
    code.ptx = texts.at(1);
    code.image = target_.simulated ? texts.at(2) : code.ptx;
    return code;
}

}  // namespace Mln
