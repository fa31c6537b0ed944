#include "codegen/cuda/entry_emitter.hpp"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <utility>

#include "codegen/cuda/address_spaces.hpp"
#include "codegen/cuda/retarget.hpp"
#include "codegen/cuda/warp.hpp"

namespace Mln {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr std::array thread_registers{Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                                      Intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr std::array block_registers{Intrinsic::nvvm_read_ptx_sreg_ctaid_x, Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                     Intrinsic::nvvm_read_ptx_sreg_ctaid_z};

}  // namespace

using llvm::Value;

EntryEmitter::EntryEmitter(const Kernel& kernel, const Launch& launch, const Target& target, llvm::Function* function)
    : StatementEmitter(kernel, function, launch.scope.ranges),
      launch_(launch),
      target_(target),
      scratch_(scratch_of(kernel)),
      shared_(shared_memory_of(launch)) {
    frame_.narrows_indices = true;
    values_.base_alignment = widest_access_bytes;
    if (target.simulated) values_.observer = [this](const Access& access) { check_subscripts(access); };
}

void EntryEmitter::emit_function(std::span<const std::string> parameters) {
    take_parameters(parameters);
    for (size_t axis = 0; axis < 3; ++axis)
        read_position(thread(axis).text(), thread_registers[axis], launch_.block[axis]);
    // The temporaries that earlier launches have filled.
    walk(kernel_.body, [&](const Statement& statement) {
        const auto* allocation = statement.as<Allocate>();
        if (!allocation || allocation->buffer.space != MemorySpace::Global) return;
        const KernelBuffer& buffer = allocation->buffer;
        if (const auto seen = launch_.scope.buffers.find(buffer.name);
            seen == launch_.scope.buffers.end() || seen->second != &buffer)
            return;
        values_.buffers[buffer.name] = &buffer;
        frame_.values[buffer.name] = allocate(buffer, statement.id);
    });
    emit(launch_.statements);
    builder_.CreateRetVoid();
}

void EntryEmitter::read_position(const std::string& name, unsigned intrinsic, int64_t count) {
    frame_.ranges.declare(name, {0, count - 1});
    if (count == 1) return void(frame_.values[name] = builder_.getInt64(0));
    llvm::CallInst* position = builder_.CreateIntrinsic(intrinsic, {});
    position->addRangeRetAttr(llvm::ConstantRange(llvm::APInt(32, 0), llvm::APInt(32, count)));
    frame_.values[name] = builder_.CreateZExt(position, builder_.getInt64Ty());
}

void EntryEmitter::check_subscripts(const Access& access) {
    const KernelBuffer& buffer = *values_.buffers.at(access.buffer);
    Shape conditions;
    for (size_t axis = 0; axis < buffer.shape.size(); ++axis)
        conditions.insert(conditions.end(), {access.indices[axis], buffer.shape[axis] - 1 - access.indices[axis]});
    std::erase_if(conditions, [&](const Index& condition) { return frame_.ranges.proves_at_most(0, condition); });
    if (conditions.empty()) return;
    Value* fails = builder_.CreateNot(values_.all_hold(conditions));
    if (fails->getType()->isVectorTy())
        fails = builder_.CreateOrReduce(values_.lanes->mask ? builder_.CreateAnd(fails, values_.lanes->mask) : fails);
    const std::string message = fmt::format("a subscript of {} is outside {}", buffer.name, text_of(buffer.shape));
    builder_.CreateCall(frame_.module().getOrInsertFunction(bounds_check, builder_.getVoidTy(), builder_.getInt1Ty(),
                                                            builder_.getPtrTy()),
                        {builder_.CreateNot(fails), builder_.CreateGlobalString(message)});
}

void EntryEmitter::emit_bound(const Loop& loop, ElementId id) {
    const unsigned outer = std::exchange(spread_, spread_ | axes_of(loop));
    if (is_grid(loop.binding)) {
        Value* block = builder_.CreateIntrinsic(block_registers[axis_of(loop.binding)], {});
        frame_.values[loop.variable] =
            builder_.CreateNSWAdd(builder_.CreateZExt(block, builder_.getInt64Ty()), frame_.index(loop.begin));
        emit(loop.body);
    } else if (is_thread(loop.binding)) {
        loop.kind == LoopKind::Reduce ? emit_reduction(loop, id) : emit_in_turn(loop);
    } else if (loop.binding == Binding::Cooperative) {
        emit_cooperative(loop);
    } else if (loop.binding == Binding::Pipelined) {
        emit_pipeline(loop);
    } else {
        loop.binding == Binding::Mma ? emit_product(loop) : emit_fragment_nest(loop);
    }
    spread_ = outer;
}

Value* EntryEmitter::allocate(const KernelBuffer& buffer, ElementId id) {
    if (buffer.space == MemorySpace::Shared) return shared_memory(id);
    if (buffer.space == MemorySpace::Global)
        return frame_.address(builder_.getInt8Ty(), frame_.values.at(".scratch"), scratch_.offsets.at(id));
    // A lane has one of each eight rows, and two of each eight columns.
    const KernelBuffer& own = fragments_[buffer.name] = {
        buffer.name, buffer.dtype, {buffer.shape.at(0) / 8, buffer.shape.at(1) / 4}, buffer.role, MemorySpace::Private};
    values_.buffers[buffer.name] = &own;
    return frame_.stack(builder_.getFloatTy(), span_of(own).evaluate({}), buffer.name);
}

Value* EntryEmitter::shared_memory(ElementId id) {
    auto* bytes = llvm::ArrayType::get(builder_.getInt8Ty(), 0);
    Value* all = frame_.module().getOrInsertGlobal("shared_memory", bytes, [&] {
        auto* global =
            new llvm::GlobalVariable(frame_.module(), bytes, false, llvm::GlobalValue::ExternalLinkage, nullptr,
                                     "shared_memory", nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
        global->setAlignment(llvm::Align(widest_access_bytes));
        return global;
    });
    return builder_.CreateConstGEP1_64(builder_.getInt8Ty(), all, shared_.offsets.at(id));
}

// A thread that left would be missed at a barrier. So it goes on with the first element, if there is one.
Value* EntryEmitter::checked_index(Value* index, Value* is_bad, const Index& limit) {
    frame_.branch(is_bad, [&] { report_bad_index(); });
    if (!frame_.ranges.proves_at_most(1, limit))
        frame_.leave_if(builder_.CreateICmpSLE(frame_.index(limit), builder_.getInt64(0)),
                        [&] { builder_.CreateRetVoid(); });
    return builder_.CreateSelect(is_bad, builder_.getInt64(0), index);
}

void EntryEmitter::write(const Access& target, const Emit& store) {
    Index beyond_first;
    if (values_.buffers.at(target.buffer)->space != MemorySpace::Private)
        for (size_t axis = 0; axis < 3; ++axis)
            if ((launch_.axes() & ~spread_ & (1U << axis)) != 0) beyond_first = beyond_first + thread(axis);
    frame_.branch(builder_.CreateIsNull(frame_.index(beyond_first)), store);
}

void EntryEmitter::emit_barrier() {
    emit_block_barrier(builder_);
}

void EntryEmitter::emit_in_turn(const Loop& loop) {
    const Index first = loop.begin + thread(axis_of(loop.binding));
    if (!frame_.ranges.proves_at_most(loop.extent(), loop.lanes)) return emit_serial(loop, first, loop.end, loop.lanes);
    Value* own = frame_.values[loop.variable] = frame_.index(first);
    frame_.branch(
        loop.extent() == loop.lanes ? builder_.getTrue() : builder_.CreateICmpSLT(own, frame_.index(loop.end)),
        [&] { emit(loop.body); });
}

// The first thread starts from what the accumulators hold, and the others from nothing. All end with the whole.
void EntryEmitter::emit_reduction(const Loop& loop, ElementId id) {
    const std::vector<const Accumulate*> steps = reductions_of(loop);
    Value* is_first = builder_.CreateIsNull(frame_.index(thread(axis_of(loop.binding))));
    for (const Accumulate* step : steps) {
        const std::vector<Value*> before = load_accumulators(*step);
        for (size_t i = 0; i < before.size(); ++i)
            values_.store(step->accumulators[i],
                          builder_.CreateSelect(is_first, before[i], values_.emit(step->combiner.identities[i])));
    }
    emit_in_turn(loop);
    for (const Accumulate* step : steps) {
        const std::vector<Value*> whole = exchange(loop, id, step->combiner, load_accumulators(*step));
        for (size_t i = 0; i < whole.size(); ++i) values_.store(step->accumulators[i], whole[i]);
    }
}

/// Combines the results of the threads along a loop's axis: within a warp by shuffles, and then through shared memory.
std::vector<Value*> EntryEmitter::exchange(const Loop& loop, ElementId id, const Combiner& combiner,
                                           std::vector<Value*> own) {
    const size_t axis = axis_of(loop.binding);
    for (unsigned distance = axis == 0 ? warp_size / 2 : 0; distance > 0; distance /= 2) {
        std::vector<Value*> other = own;
        for (Value*& value : other) value = emit_exchange(builder_, value, distance);
        own = values_.combine(combiner, own, other);
    }
    if (!launch_.exchanges(loop)) return own;

    const auto slot = [&](size_t value, const Index& position) {
        const Index owner = rank().substitute({{thread(axis).text(), position}});
        return frame_.address(builder_.getInt64Ty(), shared_memory(id),
                              owner + launch_.threads() * static_cast<int64_t>(value));
    };
    const auto read = [&](int64_t position) {
        std::vector<Value*> values = own;
        for (size_t i = 0; i < own.size(); ++i) values[i] = builder_.CreateLoad(own[i]->getType(), slot(i, position));
        return values;
    };
    for (size_t i = 0; i < own.size(); ++i) builder_.CreateStore(own[i], slot(i, thread(axis)));
    emit_barrier();
    const int64_t step = axis == 0 ? warp_size : 1;
    std::vector<Value*> whole = read(0);
    for (int64_t position = step; position < loop.lanes; position += step)
        whole = values_.combine(combiner, whole, read(position));
    emit_barrier();
    return whole;
}

}  // namespace Mln
