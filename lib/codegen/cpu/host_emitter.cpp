#include "codegen/cpu/host_emitter.hpp"

#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include "codegen/cpu/init_emitter.hpp"
#include "codegen/cpu/kernel_emitter.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using llvm::Value;

struct EmittedKernel {
    const Kernel* kernel;
    llvm::Function* function;
    bool can_fail;
};

using Kernels = std::map<std::string, EmittedKernel>;

enum Parameter : unsigned { Context, Dimensions, Inputs, Outputs, State, Workspace, Count };

Value* is_outside(Builder& builder, Value* value, const Dimension& dimension) {
    Value* outside = builder.CreateICmpUGT(builder.CreateSub(value, builder.getInt64(dimension.min)),
                                           builder.getInt64(dimension.max - dimension.min));
    if (dimension.multiple_of == 1) return outside;
    return builder.CreateOr(
        outside, builder.CreateIsNotNull(builder.CreateURem(value, builder.getInt64(dimension.multiple_of))));
}

/// Reads the dimensions and works out the sizes. `reject` is told of each condition under which they are not valid.
void read_dimensions(Frame& frame, const Program& program, const Host::Function& function,
                     const std::function<void(Value*)>& reject) {
    Builder& builder = frame.builder;
    Value* array = frame.function()->getArg(Dimensions);
    size_t offset = 0;
    for (const Dimension& dimension : program.dimensions) {
        if (dimension.found) continue;
        if (offset == 0) reject(builder.CreateIsNull(array));
        Value* value = frame.values[dimension.name] = frame.field(builder.getInt64Ty(), array, offset);
        offset += sizeof(int64_t);
        reject(is_outside(builder, value, dimension));
    }
    for (const Host::Size& size : function.sizes) frame.values[size.name] = frame.index(size.value);
}

/// It gives 0 for dimensions that the entrypoint would refuse.
void emit_workspace_bytes(llvm::Function* declared, const Program& program, const Host::Function& function) {
    Frame frame(declared, Ranges(program.dimensions));
    Builder& builder = frame.builder;
    const auto reject = [&](Value* condition) {
        frame.leave_if(condition, [&] { builder.CreateRet(builder.getInt64(0)); });
    };
    reject(builder.CreateIsNull(declared->getArg(Context)));
    read_dimensions(frame, program, function, reject);
    frame.values[".workers"] =
        frame.field(builder.getInt64Ty(), declared->getArg(Context), offsetof(mln_context, workers));
    builder.CreateRet(frame.index(function.shared_bytes + function.worker_bytes * max(Index::variable(".workers"), 1)));
}

class EntrypointEmitter {
public:
    EntrypointEmitter(llvm::Function* declared, const Program& program, const Host::Function& function,
                      const Kernels& kernels)
        : program_(program), function_(function), kernels_(kernels), frame_(declared, Ranges(program.dimensions)) {}

    void emit() {
        Value* context = frame_.values[".context"] = parameter(Context);
        return_if(frame_, builder_.CreateIsNull(context), MLN_BAD_CONTEXT);
        return_if(frame_,
                  builder_.CreateIsNull(frame_.field(builder_.getInt64Ty(), context, offsetof(mln_context, variant))),
                  MLN_BAD_CONTEXT);
        read_dimensions(frame_, program_, function_,
                        [&](Value* condition) { return_if(frame_, condition, MLN_BAD_DIMENSION); });

        weights_ = frame_.field(builder_.getPtrTy(), context, offsetof(mln_context, weights));
        require_memory(weights_, 1, MLN_ALIGNMENT);
        require_memory(parameter(State), function_.state_bytes, MLN_ALIGNMENT);
        require_memory(parameter(Workspace), function_.shared_bytes + function_.worker_bytes, MLN_ALIGNMENT);
        frame_.values[".worker_scratch"] =
            frame_.address(builder_.getInt8Ty(), parameter(Workspace), function_.shared_bytes);
        builder_.CreateStore(builder_.getInt32(MLN_OK),
                             frame_.values[".status"] = frame_.stack(builder_.getInt32Ty(), 1, "status"));
        for (const Host::Buffer& buffer : function_.buffers) {
            if (buffer.device != Device::Local)
                fail("this release cannot place {} on {}", buffer.name, name_of(buffer.device));
            buffers_[buffer.name] = &buffer;
            if (buffer.storage == Host::Storage::Input) take_from_caller(parameter(Inputs), buffer);
            if (buffer.storage == Host::Storage::Output) take_from_caller(parameter(Outputs), buffer);
        }

        emit(function_.body);
        trace();
        builder_.CreateRet(builder_.getInt32(MLN_OK));
    }

private:
    Value* parameter(Parameter which) const { return frame_.function()->getArg(which); }

    /// Any pointer will do for no bytes.
    void require_memory(Value* pointer, const Index& bytes, int64_t alignment) {
        Value* misaligned = builder_.CreateIsNotNull(
            builder_.CreateAnd(builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()), alignment - 1));
        Value* bad = builder_.CreateOr(builder_.CreateIsNull(pointer), misaligned);
        return_if(frame_, builder_.CreateAnd(bad, builder_.CreateIsNotNull(frame_.index(bytes))), MLN_BAD_POINTER);
    }

    void take_from_caller(Value* array, const Host::Buffer& buffer) {
        require_memory(array, 1, 1);
        Value* pointer = callers_[buffer.name] =
            frame_.field(builder_.getPtrTy(), array, buffer.place->evaluate({}) * sizeof(void*));
        require_memory(pointer, bound_in_advance(bytes_of(buffer.dtype, buffer.shape), program_.dimensions), 1);
    }

    Value* pointer_to(const std::string& name) {
        const Host::Buffer& buffer = *buffers_.at(name);
        if (callers_.contains(name)) return callers_.at(name);
        Value* base = buffer.storage == Host::Storage::View ? pointer_to(buffer.source)
                      : buffer.storage == Host::Storage::Constant
                          ? weights_
                          : parameter(buffer.storage == Host::Storage::State ? State : Workspace);
        return frame_.address(builder_.getInt8Ty(), base, buffer.place.value());
    }

    Value* is_true(const std::string& buffer) {
        return builder_.CreateIsNotNull(builder_.CreateLoad(builder_.getInt8Ty(), pointer_to(buffer)));
    }

    void trace() {
        llvm::Type* pointer = builder_.getPtrTy();
        Value* callback = frame_.field(pointer, parameter(Context), offsetof(mln_context, trace));
        frame_.branch(builder_.CreateIsNotNull(callback), [&] {
            builder_.CreateCall(llvm::FunctionType::get(builder_.getVoidTy(), {pointer, builder_.getInt64Ty()}, false),
                                callback,
                                {frame_.field(pointer, parameter(Context), offsetof(mln_context, trace_user)),
                                 builder_.getInt64(calls_)});
        });
    }

    void emit(const Host::Block& block) {
        for (const Host::Statement& statement : block)
            std::visit([&](const auto& node) { emit(node); }, statement.node);
    }

    void emit(const Host::Call& call) {
        trace();
        ++calls_;
        const EmittedKernel& callee = kernels_.at(call.kernel);
        frame_.values[".scratch"] = call.scratch.empty() ? parameter(Workspace) : pointer_to(call.scratch);
        std::vector<Value*> arguments;
        arguments.reserve(callee.function->arg_size());
        for (const char* name : kernel_preamble) arguments.push_back(frame_.values.at(name));
        for (const std::string& name : call.arguments) arguments.push_back(pointer_to(name));
        for (const Dimension& dimension : callee.kernel->dimensions)
            arguments.push_back(frame_.values.at(dimension.name));
        builder_.CreateCall(callee.function, arguments);
        if (!callee.can_fail) return;
        Value* status = builder_.CreateLoad(builder_.getInt32Ty(), frame_.values.at(".status"));
        frame_.leave_if(builder_.CreateIsNotNull(status), [&] { builder_.CreateRet(status); });
    }

    void emit(const Host::Copy& copy) {
        const Host::Buffer& source = *buffers_.at(copy.from);
        Value *from = pointer_to(copy.from), *to = pointer_to(copy.to);
        builder_.CreateMemMove(to, {}, from, {}, frame_.index(bytes_of(source.dtype, source.shape)));
    }

    void emit(const Host::Branch& branch) {
        frame_.branch(is_true(branch.condition), [&] { emit(branch.then_block); }, [&] { emit(branch.else_block); });
    }

    void emit(const Host::While& loop) {
        llvm::BasicBlock *test = frame_.new_block("while"), *body = frame_.new_block("do"),
                         *after = frame_.new_block("done");
        builder_.CreateBr(test);
        builder_.SetInsertPoint(test);
        emit(loop.test);
        builder_.CreateCondBr(is_true(loop.condition), body, after);
        builder_.SetInsertPoint(body);
        emit(loop.body);
        builder_.CreateBr(test);
        builder_.SetInsertPoint(after);
    }

    void emit(const Host::Check& check) {
        return_if(frame_, builder_.CreateIsNotNull(frame_.index(check.value)), MLN_BAD_DIMENSION);
    }

    void emit(const Host::ReadExtent& read) {
        Value* value = frame_.values[read.dimension] =
            builder_.CreateLoad(builder_.getInt64Ty(), pointer_to(read.buffer));
        const Dimension& dimension = *std::ranges::find(program_.dimensions, read.dimension, &Dimension::name);
        return_if(frame_, is_outside(builder_, value, dimension), MLN_BAD_INDEX);
    }

    const Program& program_;
    const Host::Function& function_;
    const Kernels& kernels_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    Value* weights_ = nullptr;
    std::map<std::string, const Host::Buffer*> buffers_;
    std::map<std::string, Value*> callers_;
    int64_t calls_ = 0;
};

/// The model's names for what a kernel's first call computes, or else the kernel's own.
std::string source_of(const Kernel& kernel, const Program& program) {
    std::string source;
    for (const Host::Function& function : program.functions) {
        Host::walk(function.body, [&](const Host::Statement& statement) {
            const auto* call = std::get_if<Host::Call>(&statement.node);
            if (call && call->kernel == kernel.name && source.empty()) source = join(call->origins);
        });
    }
    return source.empty() ? kernel.name : source;
}

}  // namespace

void emit_program(llvm::Module& module, const Program& program, const std::string& name, const Target& target) {
    // Exported names are taken first. LLVM renames a kernel that would clash with one.
    emit_init(module, name, target);
    std::vector<llvm::Function*> entrypoints;
    for (const Host::Function& function : program.functions) {
        const std::string symbol = name + "_" + function.name;
        entrypoints.push_back(declare_exported(module, symbol, llvm::Type::getInt32Ty(module.getContext()), Count));
        emit_workspace_bytes(
            declare_exported(module, symbol + "_workspace_bytes", llvm::Type::getInt64Ty(module.getContext()), 2),
            program, function);
    }
    Kernels kernels;
    for (const Kernel& kernel : program.kernels) {
        bool can_fail = false;
        walk(kernel.body, [&](const Statement& statement) { can_fail = can_fail || statement.as<LetIndex>(); });
        try {
            kernels[kernel.name] = {&kernel, emit_kernel(module, kernel, target), can_fail};
        } catch (const Error& error) {
            fail("in {}: {}", source_of(kernel, program), error.diagnostics().front().message);
        }
    }
    for (size_t i = 0; i < entrypoints.size(); ++i)
        EntrypointEmitter(entrypoints[i], program, program.functions[i], kernels).emit();
}

}  // namespace Mln
