#include "codegen/cpu/entrypoint_emitter.hpp"

#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include "codegen/c_interface.hpp"
#include "codegen/cpu/custom_emitter.hpp"
#include "codegen/cpu/exported.hpp"
#include "codegen/cpu/kernel_emitter.hpp"
#include "codegen/cuda/driver_calls.hpp"
#include "loop/scratch.hpp"
#include "schedule/constant_plan.hpp"
#include "schedule/placement.hpp"

namespace Mln {
namespace {

using llvm::Value;

enum Parameter : unsigned { Context, Dimensions, Inputs, Outputs, State, Workspace, Count };

Value* is_outside(Builder& builder, Value* value, const Dimension& dimension) {
    Value* outside = builder.CreateICmpUGT(builder.CreateSub(value, builder.getInt64(dimension.min)),
                                           builder.getInt64(dimension.max - dimension.min));
    if (dimension.multiple_of == 1) return outside;
    return builder.CreateOr(
        outside, builder.CreateIsNotNull(builder.CreateURem(value, builder.getInt64(dimension.multiple_of))));
}

/// `reject` is told of each condition under which the dimensions are not valid.
void read_dimensions(Frame& frame, const Program& program, const std::function<void(Value*)>& reject) {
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
}

void work_out_sizes(Frame& frame, const Host::Function& function) {
    for (const Host::Size& size : function.sizes) frame.values[size.name] = frame.index(size.value);
}

class EntrypointEmitter {
public:
    EntrypointEmitter(llvm::Function* declared, const Program& program, const Host::Function& function,
                      const EmittedKernels& kernels)
        : program_(program), function_(function), kernels_(kernels), frame_(declared, Ranges(program.dimensions)) {}

    void emit() {
        Value* context = frame_.values[".context"] = parameter(Context);
        return_if(frame_, builder_.CreateIsNull(context), MLN_BAD_CONTEXT);
        return_if(frame_,
                  builder_.CreateIsNull(frame_.word(frame_.size_type(), context, offsetof(mln_context, variant))),
                  MLN_BAD_CONTEXT);
        read_dimensions(frame_, program_, [&](Value* condition) { return_if(frame_, condition, MLN_BAD_DIMENSION); });
        work_out_sizes(frame_, function_);

        weights_ = frame_.word(builder_.getPtrTy(), context, offsetof(mln_context, weights));
        require_memory(weights_, 1, MLN_ALIGNMENT);
        require_memory(parameter(State), function_.state_bytes, MLN_ALIGNMENT);
        require_memory(parameter(Workspace), function_.shared_bytes + function_.worker_bytes, MLN_ALIGNMENT);
        builder_.CreateStore(builder_.getInt32(MLN_OK),
                             frame_.values[".status"] = frame_.stack(builder_.getInt32Ty(), 1, "status"));
        for (const Host::Buffer& buffer : function_.buffers) {
            buffers_[buffer.name] = &buffer;
            if (buffer.storage == Host::Storage::Input) take_from_caller(parameter(Inputs), buffer);
            if (buffer.storage == Host::Storage::Output) take_from_caller(parameter(Outputs), buffer);
        }
        require_operators(frame_, slots_called());
        if (uses_gpu(program_)) start_on_device();

        emit(function_.body);
        if (driver_) driver_->check_status();
        trace();
        builder_.CreateRet(builder_.getInt32(MLN_OK));
    }

private:
    Value* parameter(Parameter which) const { return frame_.function()->getArg(which); }

    /// Any pointer will do for no bytes.
    void require_memory(Value* pointer, const Index& bytes, int64_t alignment) {
        Value* misaligned = builder_.CreateIsNotNull(
            builder_.CreateAnd(builder_.CreatePtrToInt(pointer, frame_.size_type()), alignment - 1));
        Value* bad = builder_.CreateOr(builder_.CreateIsNull(pointer), misaligned);
        return_if(frame_, builder_.CreateAnd(bad, builder_.CreateIsNotNull(frame_.index(bytes))), MLN_BAD_POINTER);
    }

    void take_from_caller(Value* array, const Host::Buffer& buffer) {
        require_memory(array, 1, 1);
        Value* pointer = callers_[buffer.name] =
            frame_.word(builder_.getPtrTy(), array, buffer.place->evaluate({}) * sizeof(void*));
        require_memory(pointer, bound_in_advance(bytes_of(buffer.dtype, buffer.shape), program_.dimensions),
                       buffer.device == Device::Cuda ? MLN_DEVICE_ALIGNMENT : 1);
    }

    std::set<size_t> slots_called() const {
        std::set<size_t> slots;
        Host::walk(function_.body, [&](const Host::Statement& statement) {
            const auto* call = std::get_if<Host::Call>(&statement.node);
            if (call && kernels_.at(call->kernel).slot) slots.insert(*kernels_.at(call->kernel).slot);
        });
        return slots;
    }

    void start_on_device() {
        driver_.emplace(frame_);
        require_memory(driver_->weights(), device_constant_bytes(program_), MLN_ALIGNMENT);
        require_memory(driver_->workspace(), function_.device_bytes, MLN_ALIGNMENT);
        bool needs_status = false;
        Host::walk(function_.body, [&](const Host::Statement& statement) {
            const auto* call = std::get_if<Host::Call>(&statement.node);
            if (!call) return;
            const EmittedKernel& callee = kernels_.at(call->kernel);
            needs_status |= callee.kernel->device == Device::Cuda && callee.checks_indices;
        });
        if (needs_status) driver_->clear_status();
    }

    Value* workspace_on(Device device) { return device == Device::Cuda ? driver_->workspace() : parameter(Workspace); }

    /// What a buffer's place counts from.
    Value* base_of(const Host::Buffer& buffer) {
        switch (buffer.storage) {
            case Host::Storage::View: return pointer_to(buffer.source);
            case Host::Storage::Constant: return buffer.device == Device::Cuda ? driver_->weights() : weights_;
            case Host::Storage::State: return parameter(State);
            default: return workspace_on(buffer.device);
        }
    }

    Value* pointer_to(const std::string& name) {
        const Host::Buffer& buffer = *buffers_.at(name);
        if (callers_.contains(name)) return callers_.at(name);
        return frame_.address(builder_.getInt8Ty(), base_of(buffer), buffer.place.value());
    }

    /// The first worker's ends where the workspace for one worker does. Buffers may lie in what it leaves unused.
    Value* worker_scratch(const Kernel& kernel) {
        const Index bytes = bound_in_advance(scratch_of(kernel).worker_bytes, program_.dimensions);
        const Index start = bytes == 0 ? 0 : function_.shared_bytes + function_.worker_bytes - bytes;
        return frame_.address(builder_.getInt8Ty(), parameter(Workspace), start);
    }

    Value* is_true(const std::string& buffer) {
        return builder_.CreateIsNotNull(builder_.CreateLoad(builder_.getInt8Ty(), pointer_to(buffer)));
    }

    void trace() {
        llvm::Type* pointer = builder_.getPtrTy();
        Value* callback = frame_.word(pointer, parameter(Context), offsetof(mln_context, trace));
        frame_.branch(builder_.CreateIsNotNull(callback), [&] {
            call_through(
                builder_, builder_.getVoidTy(), callback,
                {frame_.word(pointer, parameter(Context), offsetof(mln_context, trace_user)), frame_.size(calls_)});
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
        const Device device = callee.kernel->device;
        // What follows from a bad index must not outlive the call. A kernel's last argument is a result.
        if (driver_ && !call.arguments.empty() && buffers_.at(call.arguments.back())->storage == Host::Storage::State)
            driver_->check_status();
        frame_.values[".scratch"] = call.scratch.empty() ? workspace_on(device) : pointer_to(call.scratch);
        frame_.values[".worker_scratch"] = worker_scratch(*callee.kernel);
        std::vector<Value*> arguments;
        arguments.reserve(callee.function->arg_size());
        for (const char* name : kernel_preamble) arguments.push_back(frame_.values.at(name));
        for (const std::string& name : call.arguments) arguments.push_back(pointer_to(name));
        for (const Dimension& dimension : callee.kernel->dimensions)
            arguments.push_back(frame_.values.at(dimension.name));
        builder_.CreateCall(callee.function, arguments);
        if (device == Device::Cuda && callee.checks_indices) driver_->doubt_status();
        if (device == Device::Local && !callee.checks_indices && !callee.slot) return;
        Value* status = builder_.CreateLoad(builder_.getInt32Ty(), frame_.values.at(".status"));
        frame_.leave_if(builder_.CreateIsNotNull(status), [&] { builder_.CreateRet(status); });
    }

    void emit(const Host::Copy& copy) {
        const Host::Buffer &from = *buffers_.at(copy.from), &to = *buffers_.at(copy.to);
        Value *source = pointer_to(copy.from), *target = pointer_to(copy.to);
        Value* bytes = frame_.index(bytes_of(from.dtype, from.shape));
        if (from.device == Device::Local && to.device == Device::Local) {
            builder_.CreateMemMove(target, {}, source, {}, bytes);
            return;
        }
        // What follows from a bad index must neither steer the host nor outlive the call.
        if (to.device == Device::Local || to.storage == Host::Storage::State) driver_->check_status();
        const mln_copy_kind from_device = to.device == Device::Local ? MLN_DEVICE_TO_HOST : MLN_DEVICE_TO_DEVICE;
        driver_->copy(target, source, bytes, from.device == Device::Local ? MLN_HOST_TO_DEVICE : from_device);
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
        if (read.fills_state)
            return_if(frame_, builder_.CreateICmpUGT(value, builder_.getInt64(dimension.max)), MLN_STATE_FULL);
        return_if(frame_, is_outside(builder_, value, dimension), read.fills_state ? MLN_BAD_DIMENSION : MLN_BAD_INDEX);
    }

    const Program& program_;
    const Host::Function& function_;
    const EmittedKernels& kernels_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    Value* weights_ = nullptr;
    std::optional<DriverCalls> driver_;
    std::map<std::string, const Host::Buffer*> buffers_;
    std::map<std::string, Value*> callers_;
    int64_t calls_ = 0;
};

}  // namespace

llvm::Function* declare_entrypoint(llvm::Module& module, const std::string& symbol) {
    return declare_exported(module, symbol, llvm::Type::getInt32Ty(module.getContext()), Count);
}

void emit_entrypoint(llvm::Function* declared, const Program& program, const Host::Function& function,
                     const EmittedKernels& kernels) {
    EntrypointEmitter(declared, program, function, kernels).emit();
}

void emit_dispatch(llvm::Function* declared, std::span<llvm::Function* const> variants) {
    Frame frame(declared, {});
    Builder& builder = frame.builder;
    const std::vector<Value*> arguments(llvm::pointer_iterator(declared->arg_begin()),
                                        llvm::pointer_iterator(declared->arg_end()));
    return_if(frame, builder.CreateIsNull(arguments[Context]), MLN_BAD_CONTEXT);
    Value* chosen = frame.word(frame.size_type(), arguments[Context], offsetof(mln_context, variant));
    for (size_t number = 0; llvm::Function* variant : variants)
        frame.leave_if(builder.CreateICmpEQ(chosen, frame.size(++number)),
                       [&] { builder.CreateRet(builder.CreateCall(variant, arguments)); });
    builder.CreateRet(builder.getInt32(MLN_BAD_CONTEXT));
}

void emit_size_function(llvm::Module& module, const std::string& symbol, std::span<const Variant> variants,
                        size_t entrypoint, Device device) {
    llvm::IntegerType* size = module.getDataLayout().getIntPtrType(module.getContext());
    llvm::Function* declared = declare_exported(module, symbol, size, 2);
    const Program& program = variants.front().program;
    Frame frame(declared, Ranges(program.dimensions));
    Builder& builder = frame.builder;
    const auto reject = [&](Value* condition) {
        frame.leave_if(condition, [&] { builder.CreateRet(llvm::ConstantInt::get(size, 0)); });
    };
    reject(builder.CreateIsNull(declared->getArg(Context)));
    read_dimensions(frame, program, reject);
    frame.values[".workers"] = builder.CreateZExt(
        frame.word(size, declared->getArg(Context), offsetof(mln_context, workers)), builder.getInt64Ty());
    Value* most = builder.getInt64(0);
    for (const Variant& variant : variants) {
        const Host::Function& function = variant.program.functions[entrypoint];
        work_out_sizes(frame, function);
        const Index host_bytes = function.shared_bytes + function.worker_bytes * max(Index::variable(".workers"), 1);
        most = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, most,
                                             frame.index(device == Device::Cuda ? function.device_bytes : host_bytes));
    }
    builder.CreateRet(builder.CreateTrunc(most, size));
}

}  // namespace Mln
