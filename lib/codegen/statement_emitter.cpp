#include "codegen/statement_emitter.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <mln/c/abi.h>

#include <utility>

#include "loop/transformations/versions.hpp"
#include "loop/walk.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// A vector loop of at most this many vectors is written out, so that its temporaries can be registers.
constexpr int64_t most_written_out = 8;
/// Where the length is open each of them needs a mask, and a reduction's partial results are registers anyway.
constexpr int64_t most_written_out_masked = 2;

bool adds_two_products(const Accumulate& step) {
    const Expr& value = step.values.front();
    return value.op == Op::Add && value.dtype == DType::Float32 && value.operands[0].op == Op::Mul &&
           value.operands[1].op == Op::Mul && simple_op(step.combiner) == Op::Add;
}

}  // namespace

using llvm::Value;

StatementEmitter::StatementEmitter(const Kernel& kernel, llvm::Function* function, Ranges ranges)
    : kernel_(kernel), frame_(function, std::move(ranges)) {
    llvm::FastMathFlags flags;
    flags.setAllowContract(!kernel.exact);
    builder_.setFastMathFlags(flags);
}

void StatementEmitter::take_parameters(std::span<const std::string> names) {
    for (llvm::Argument& parameter : frame_.function()->args()) {
        parameter.setName(names[parameter.getArgNo()]);
        frame_.values[names[parameter.getArgNo()]] = &parameter;
    }
    for (const KernelBuffer& argument : kernel_.arguments) values_.buffers[argument.name] = &argument;
}

void StatementEmitter::emit(std::span<const Statement> block) {
    const Ranges outer = frame_.ranges;
    for (const Statement& statement : block)
        std::visit([&](const auto& node) { emit(node, statement.id); }, statement.node);
    for (const Statement& statement : block)
        if (const std::string* name = declared_name(statement)) frame_.values.erase(*name);
    frame_.ranges = outer;
}

void StatementEmitter::emit(const Loop& loop, ElementId id) {
    const Ranges outer = frame_.ranges;
    const std::optional<int64_t> most = outer.upper_bound(loop.extent());
    frame_.ranges.declare(loop.variable, {loop.begin, loop.end - 1});
    if (loop.binding >= Binding::Dot)
        emit_bound(loop, id);
    else if (loop.binding == Binding::Vector)
        emit_vector(loop, most);
    else if (loop.binding == Binding::Unroll && most)
        emit_unrolled(loop, *most);
    else
        emit_serial(loop, loop.begin, loop.end, 1);
    frame_.values.erase(loop.variable);
    frame_.ranges = outer;
}

void StatementEmitter::emit_serial(const Loop& loop, const Index& begin, const Index& end, int64_t step) {
    frame_.loop(loop.variable, begin, end, step, [&] { emit(loop.body); });
}

/// Whether a loop runs more than `done` times.
Value* StatementEmitter::goes_beyond(const Loop& loop, int64_t done) {
    return builder_.CreateICmpSGT(frame_.index(loop.extent()), builder_.getInt64(done));
}

void StatementEmitter::emit_unrolled(const Loop& loop, int64_t most) {
    for (int64_t i = 0; i < most; ++i) {
        Block copy = loop.body;
        substitute(copy, {{loop.variable, loop.begin + i}});
        frame_.branch(goes_beyond(loop, i), [&] { emit(copy); });
    }
}

/// The iterations of one vector from `first` on, of which `left` remain in the loop.
void StatementEmitter::emit_lanes(const Loop& loop, const Index& first, const Index& left) {
    const auto width = static_cast<unsigned>(loop.lanes);
    const auto known = static_cast<unsigned>(std::min(left.constant().value_or(0), loop.lanes));
    Lanes lanes{loop.variable, first, width};
    if (known == width || (known > 0 && partials_.empty())) {
        lanes.count = known;
    } else {
        llvm::Type* numbers = llvm::FixedVectorType::get(builder_.getInt32Ty(), width);
        Value* on = builder_.CreateTrunc(frame_.index(min(left, loop.lanes)), builder_.getInt32Ty());
        lanes.mask = builder_.CreateICmpSLT(builder_.CreateStepVector(numbers), builder_.CreateVectorSplat(width, on));
    }
    values_.lanes = lanes;
    emit(loop.body);
    values_.lanes.reset();
}

void StatementEmitter::emit_vector(const Loop& loop, std::optional<int64_t> most) {
    if (loop.kind == LoopKind::Reduce) start_partials(loop);
    const bool is_open_reduction = loop.kind == LoopKind::Reduce && !loop.extent().constant();
    if (most && *most <= (is_open_reduction ? most_written_out_masked : most_written_out) * loop.lanes) {
        for (int64_t done = 0; done < *most; done += loop.lanes)
            frame_.branch(goes_beyond(loop, done), [&] { emit_lanes(loop, loop.begin + done, loop.extent() - done); });
    } else {
        const Index left = frame_.ranges.simplify(max(loop.extent(), 0) % loop.lanes), tail = loop.end - left;
        values_.lanes = Lanes{loop.variable, Index::variable(loop.variable), static_cast<unsigned>(loop.lanes)};
        emit_serial(loop, loop.begin, tail, loop.lanes);
        values_.lanes.reset();
        frame_.branch(builder_.CreateIsNotNull(frame_.index(left)), [&] { emit_lanes(loop, tail, left); });
    }
    if (loop.kind == LoopKind::Reduce) finish_partials(loop);
}

/// Gives each accumulator of a vector Reduce one partial result for each lane.
void StatementEmitter::start_partials(const Loop& loop) {
    walk(loop.body, [&](const Statement& statement) {
        const auto* step = statement.as<Accumulate>();
        if (!step) return;
        Partials& partials = partials_[statement.id];
        for (const Expr& identity : step->combiner.identities) {
            Value* all = builder_.CreateVectorSplat(loop.lanes, values_.emit(identity));
            partials.vectors.push_back({frame_.stack(all->getType(), 1, "partial"), all->getType()});
            builder_.CreateStore(all, partials.vectors.back().memory);
        }
        partials.reached = frame_.stack(builder_.getInt1Ty(), 1, "reached");
        builder_.CreateStore(builder_.getFalse(), partials.reached);
    });
}

std::vector<Value*> StatementEmitter::load_partials(ElementId id) {
    std::vector<Value*> loaded;
    for (const Partial& partial : partials_.at(id).vectors)
        loaded.push_back(builder_.CreateLoad(partial.type, partial.memory));
    return loaded;
}

/// Folds the upper half of the lanes onto the lower until one is left, and accumulates that.
void StatementEmitter::finish_partials(const Loop& loop) {
    walk(loop.body, [&](const Statement& statement) {
        const auto* step = statement.as<Accumulate>();
        if (!step) return;
        std::vector<Value*> folded = load_partials(statement.id);
        for (auto count = static_cast<unsigned>(loop.lanes / 2); count > 0; count /= 2) {
            const auto lower = llvm::createSequentialMask(0, count, 0),
                       upper = llvm::createSequentialMask(count, count, 0);
            std::vector<Value*> other;
            for (Value*& value : folded) {
                other.push_back(builder_.CreateShuffleVector(value, upper));
                value = builder_.CreateShuffleVector(value, lower);
            }
            values_.lanes = Lanes{loop.variable, 0, count};
            folded = values_.combine(step->combiner, folded, other);
            for (Value*& value : folded) value = values_.widen(value);
        }
        values_.lanes.reset();
        for (Value*& value : folded) value = builder_.CreateExtractElement(value, uint64_t{0});
        frame_.branch(builder_.CreateLoad(builder_.getInt1Ty(), partials_.at(statement.id).reached),
                      [&] { write(step->accumulators.front(), [&] { accumulate(*step, folded); }); });
    });
    partials_.clear();
}

void StatementEmitter::emit(const If& branch, ElementId) {
    Value* holds = values_.all_hold({&branch.condition, 1});
    // The strides of buffers are not among the statements, so only this makes them constants in a version.
    const auto emit_at_fixed_sizes = [&] {
        std::map<std::string, Value*> open;
        for (const auto& [name, size] : sizes_fixed_by(branch.condition, kernel_.dimensions))
            open[name] = std::exchange(frame_.values.at(name), builder_.getInt64(size));
        emit(branch.then_block);
        for (const auto& [name, value] : open) frame_.values[name] = value;
    };
    if (!holds->getType()->isVectorTy())
        return frame_.branch(holds, emit_at_fixed_sizes, [&] { emit(branch.else_block); });
    values_.where(holds, [&] { emit(branch.then_block); });
    values_.where(builder_.CreateNot(holds), [&] { emit(branch.else_block); });
}

void StatementEmitter::emit(const Allocate& allocation, ElementId id) {
    const KernelBuffer& buffer = allocation.buffer;
    values_.buffers[buffer.name] = &buffer;
    frame_.values[buffer.name] =
        buffer.space == MemorySpace::Private
            ? frame_.stack(memory_type(builder_, buffer.dtype), span_of(buffer).evaluate({}), buffer.name)
            : allocate(buffer, id);
    // Else LLVM carries what an iteration may leave unwritten over from the one before, in registers that a tile needs.
    if (buffer.space == MemorySpace::Private && !buffer.shape.empty() && kernel_.device == Device::Local)
        builder_.CreateMemSet(frame_.values[buffer.name], llvm::UndefValue::get(builder_.getInt8Ty()),
                              span_of(buffer).evaluate({}) * bits_of(buffer.dtype) / 8, llvm::MaybeAlign());
}

void StatementEmitter::emit(const Let& let, ElementId) {
    frame_.values[let.name] = values_.emit(let.value);
}

void StatementEmitter::emit(const LetIndex& let, ElementId) {
    Value* value = values_.emit(let.value);
    if (value->getType()->isVectorTy() || (values_.lanes && let.limit.uses(values_.lanes->variable)))
        fail("in kernel {}, the index {} differs between lanes", kernel_.name, let.name);
    frame_.values[let.name] =
        checked_index(value, builder_.CreateICmpUGE(value, frame_.index(max(let.limit, 0))), let.limit);
    frame_.ranges.declare(let.name, {0, let.limit - 1});
}

void StatementEmitter::report_bad_index() {
    builder_.CreateAlignedStore(builder_.getInt32(MLN_BAD_INDEX), frame_.values.at(".status"), llvm::Align(4))
        ->setAtomic(llvm::AtomicOrdering::Monotonic);
}

void StatementEmitter::emit(const Store& store, ElementId) {
    write(store.target, [&] { values_.store(store.target, values_.emit(store.value)); });
}

void StatementEmitter::emit(const Accumulate& step, ElementId id) {
    if (take_step_) return take_step_(step);
    // Added one after the other, two products are two fused instructions and not three.
    if (partials_.empty() && !kernel_.exact && adds_two_products(step)) {
        for (const Expr& term : step.values.front().operands)
            emit(Accumulate{step.accumulators, {term}, step.combiner}, id);
        return;
    }
    const auto emit_values = [&] {
        std::vector<Value*> values;
        values.reserve(step.values.size());
        for (const Expr& value : step.values) values.push_back(values_.emit(value));
        return values;
    };
    if (partials_.empty()) return write(step.accumulators.front(), [&] { accumulate(step, emit_values()); });
    const std::vector<Value*> values = emit_values();
    builder_.CreateStore(builder_.getTrue(), partials_.at(id).reached);
    const std::vector<Value*> before = load_partials(id), after = values_.combine(step.combiner, before, values);
    for (size_t i = 0; i < after.size(); ++i) {
        Value *mask = values_.lanes->mask, *value = values_.widen(after[i]);
        builder_.CreateStore(mask ? builder_.CreateSelect(mask, value, before[i]) : value,
                             partials_.at(id).vectors[i].memory);
    }
}

void StatementEmitter::accumulate(const Accumulate& step, std::span<Value* const> values) {
    const std::vector<Value*> after = values_.combine(step.combiner, load_accumulators(step), values);
    for (size_t i = 0; i < after.size(); ++i) values_.store(step.accumulators[i], after[i]);
}

std::vector<Value*> StatementEmitter::load_accumulators(const Accumulate& step) {
    std::vector<Value*> loaded;
    loaded.reserve(step.accumulators.size());
    for (const Access& accumulator : step.accumulators) loaded.push_back(values_.load(accumulator));
    return loaded;
}

}  // namespace Mln
