#include "codegen/cpu/kernel_emitter.hpp"

#include <llvm/IR/Module.h>

#include "codegen/cpu/dot_emitter.hpp"
#include "codegen/cpu/task_split.hpp"
#include "codegen/statement_emitter.hpp"
#include "loop/scratch.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using llvm::Value;

/// What is the same for all the functions of one kernel.
struct Context {
    const Kernel& kernel;
    const Target& target;
    Scratch scratch;
};

llvm::Function* declare(llvm::Module& module, const std::string& name, llvm::ArrayRef<llvm::Type*> parameters,
                        const Target& target) {
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), parameters, false);
    auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    const InstructionSet instructions = instructions_of(target);
    function->addFnAttr("target-cpu", instructions.cpu);
    function->addFnAttr("tune-cpu", target.cpu);
    function->addFnAttr("target-features", instructions.features);
    for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"})
        function->addFnAttr(attribute, std::to_string(target.traits.vector_bytes * 8));
    // LLVM otherwise spills to a stack that is aligned to 16 bytes, where a wider vector may straddle two cache lines.
    if (target.traits.vector_bytes > 16) function->addFnAttr("stackrealign");
    return function;
}

class KernelEmitter final : StatementEmitter {
public:
    KernelEmitter(const Context& context, llvm::Function* function, Ranges ranges)
        : StatementEmitter(context.kernel, function, std::move(ranges)), context_(context) {}

    void emit_function(std::span<const std::string> parameters) {
        take_parameters(parameters);
        emit(kernel_.body);
        builder_.CreateRetVoid();
    }

private:
    void emit_bound(const Loop& loop, ElementId) override {
        if (loop.binding == Binding::Dot) return emit_dot(loop);
        if (loop.binding != Binding::Parallel) fail("kernel {} binds loop {} to a GPU", kernel_.name, loop.variable);
        if (context_.target.traits.is_small)
            fail("kernel {} gives loop {} to threads, which a microcontroller lacks", kernel_.name, loop.variable);
        if (in_task_) return emit_serial(loop, loop.begin, loop.end, 1);
        emit_parallel(loop);
    }

    /// A later step may have changed the nest. It then runs as plain loops, which mean the same.
    void emit_dot(const Loop& loop) {
        DotNest nest;
        if (match_dot_nest(loop, loop.lanes, nest) || !DotEmitter::takes(frame_, nest))
            return emit_serial(loop, loop.begin, loop.end, 1);
        DotEmitter dot(frame_, values_, loop, nest);
        take_step_ = [&](const Accumulate& step) { dot.add(step); };
        for (int64_t round = 0; round < dot.rounds(); ++round) emit(dot.start_round(round));
        take_step_ = nullptr;
    }

    /// The loop becomes a function of its own, which runs one task, and finds what it needs of this one in a closure.
    void emit_parallel(const Loop& loop) {
        const TaskSplit split(kernel_, loop, frame_.ranges);
        split.count_tasks(frame_);
        llvm::Type *pointer = builder_.getPtrTy(), *size = builder_.getInt64Ty();
        llvm::Function* function = declare(frame_.module(), context_.kernel.name + "." + loop.variable,
                                           {pointer, size, size}, context_.target);
        KernelEmitter task(context_, function, frame_.ranges);
        task.values_.buffers = values_.buffers;
        task.in_task_ = true;
        Value* closure = pass_values(task.frame_, function->getArg(0));
        Value*& own = task.frame_.values[".worker_scratch"];
        own = task.builder_.CreatePtrAdd(
            own, task.builder_.CreateMul(function->getArg(1), task.frame_.index(context_.scratch.worker_bytes)));
        split.emit_task(task.frame_, function->getArg(2), [&](const Block& body) { task.emit(body); });
        task.builder_.CreateRetVoid();
        TaskSplit::run_tasks(frame_, function, closure);
    }

    /// Stores this function's values in a closure, which it gives, and has the task load them from its `parameter`.
    Value* pass_values(Frame& task, Value* parameter) {
        Value* closure = frame_.stack(builder_.getInt64Ty(), std::ssize(frame_.values), "closure");
        for (size_t slot = 0; const auto& [name, value] : frame_.values) {
            task.values[name] = value;
            if (llvm::isa<llvm::Constant>(value)) continue;
            builder_.CreateStore(value, builder_.CreateConstGEP1_64(builder_.getInt64Ty(), closure, slot));
            task.values[name] = task.field(value->getType(), parameter, slot++ * sizeof(int64_t));
        }
        return closure;
    }

    Value* allocate(const KernelBuffer& buffer, ElementId id) override {
        if (buffer.space != MemorySpace::Global)
            fail("kernel {} puts {} in a GPU's {}", kernel_.name, buffer.name,
                 buffer.space == MemorySpace::Shared ? "shared memory" : "fragments");
        return frame_.address(builder_.getInt8Ty(), frame_.values.at(in_task_ ? ".worker_scratch" : ".scratch"),
                              context_.scratch.offsets.at(id));
    }

    Value* checked_index(Value* index, Value* is_bad, const Index&) override {
        frame_.leave_if(is_bad, [&] {
            report_bad_index();
            builder_.CreateRetVoid();
        });
        return index;
    }

    void write(const Access&, const Emit& store) override { store(); }

    void emit_prefetch(const Prefetch& prefetch) override {
        const Index offset = values_.lanes
                                 ? prefetch.offset.substitute({{values_.lanes->variable, values_.lanes->first}})
                                 : prefetch.offset;
        Value* address = frame_.address(memory_type(builder_, values_.buffers.at(prefetch.buffer)->dtype),
                                        frame_.values.at(prefetch.buffer), offset);
        Value *read = builder_.getInt32(0), *into_l2 = builder_.getInt32(2), *data = builder_.getInt32(1);
        builder_.CreateIntrinsic(builder_.getVoidTy(), llvm::Intrinsic::prefetch, {address, read, into_l2, data});
    }

    void emit_barrier() override { fail("kernel {} has a GPU barrier", kernel_.name); }

    const Context& context_;
    bool in_task_ = false;
};

}  // namespace

std::vector<std::string> kernel_parameters(const Kernel& kernel) {
    std::vector<std::string> names(kernel_preamble.begin(), kernel_preamble.end());
    for (const KernelBuffer& argument : kernel.arguments) names.push_back(argument.name);
    for (const Dimension& dimension : kernel.dimensions) names.push_back(dimension.name);
    return names;
}

llvm::Function* declare_kernel(llvm::Module& module, const Kernel& kernel, const Target& target) {
    std::vector<llvm::Type*> types(kernel_preamble.size() + kernel.arguments.size(),
                                   llvm::PointerType::get(module.getContext(), 0));
    types.resize(types.size() + kernel.dimensions.size(), llvm::Type::getInt64Ty(module.getContext()));
    return declare(module, kernel.name, types, target);
}

llvm::Function* emit_kernel(llvm::Module& module, const Kernel& kernel, const Target& target) {
    llvm::Function* function = declare_kernel(module, kernel, target);
    const Context context{kernel, target, scratch_of(kernel)};
    KernelEmitter(context, function, Ranges(kernel.dimensions)).emit_function(kernel_parameters(kernel));
    return function;
}

}  // namespace Mln
