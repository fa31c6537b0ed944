#include "codegen/cpu/kernel_emitter.hpp"

#include <llvm/IR/Module.h>
#include <mln/c/abi.h>

#include <numeric>

#include "codegen/value_emitter.hpp"
#include "loop/scratch.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

using llvm::Value;

/// A vector loop of at most this many vectors is written out, so that its temporaries can be registers.
constexpr int64_t most_written_out = 8;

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
    function->addFnAttr("target-cpu", baseline_cpu(target.architecture));
    function->addFnAttr("tune-cpu", target.cpu);
    function->addFnAttr("target-features",
                        join_as(target.features, [](const std::string& each) { return "+" + each; }, ","));
    for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"})
        function->addFnAttr(attribute, std::to_string(target.traits.vector_bytes * 8));
    return function;
}

class KernelEmitter {
public:
    KernelEmitter(const Context& context, llvm::Function* function, Ranges ranges)
        : context_(context), frame_(function, std::move(ranges)) {
        llvm::FastMathFlags flags;
        flags.setAllowContract(!context.kernel.exact);
        builder_.setFastMathFlags(flags);
    }

    void emit_function(std::span<const std::string> parameters) {
        for (llvm::Argument& parameter : frame_.function()->args()) {
            parameter.setName(parameters[parameter.getArgNo()]);
            frame_.values[parameters[parameter.getArgNo()]] = &parameter;
        }
        for (const KernelBuffer& argument : context_.kernel.arguments) values_.buffers[argument.name] = &argument;
        emit(context_.kernel.body);
        builder_.CreateRetVoid();
    }

private:
    void emit(const Block& block) {
        const Ranges outer = frame_.ranges;
        for (const Statement& statement : block)
            std::visit([&](const auto& node) { emit(node, statement.id); }, statement.node);
        for (const Statement& statement : block)
            if (const std::string* name = declared_name(statement)) frame_.values.erase(*name);
        frame_.ranges = outer;
    }

    void emit(const Loop& loop, ElementId) {
        const Ranges outer = frame_.ranges;
        const std::optional<int64_t> most = outer.upper_bound(loop.extent());
        frame_.ranges.declare(loop.variable, {loop.begin, loop.end - 1});
        if (loop.binding > Binding::Parallel)
            fail("kernel {} binds loop {} to a GPU", context_.kernel.name, loop.variable);
        if (loop.binding == Binding::Parallel && !in_task_)
            emit_parallel(loop);
        else if (loop.binding == Binding::Vector)
            emit_vector(loop, most);
        else if (loop.binding == Binding::Unroll && most)
            emit_unrolled(loop, *most);
        else
            emit_serial(loop, loop.end, 1);
        frame_.values.erase(loop.variable);
        frame_.ranges = outer;
    }

    void emit_serial(const Loop& loop, const Index& end, int64_t step) {
        frame_.loop(loop.variable, frame_.index(loop.begin), frame_.index(end), step, [&](Value* counter) {
            frame_.values[loop.variable] = counter;
            emit(loop.body);
        });
    }

    /// Whether a loop runs more than `done` times.
    Value* goes_beyond(const Loop& loop, int64_t done) {
        return builder_.CreateICmpSGT(frame_.index(loop.extent()), builder_.getInt64(done));
    }

    void emit_unrolled(const Loop& loop, int64_t most) {
        for (int64_t i = 0; i < most; ++i) {
            Block copy = loop.body;
            substitute(copy, {{loop.variable, loop.begin + i}});
            frame_.branch(goes_beyond(loop, i), [&] { emit(copy); });
        }
    }

    /// The iterations of one vector from `first` on, of which `left` remain in the loop.
    void emit_lanes(const Loop& loop, const Index& first, const Index& left) {
        const auto width = static_cast<unsigned>(loop.lanes);
        const auto known = static_cast<unsigned>(std::min(left.constant().value_or(0), loop.lanes));
        Lanes lanes{loop.variable, first, width};
        if (known == width || (known > 0 && partials_.empty())) {
            lanes.count = known;
        } else {
            llvm::Type* numbers = llvm::FixedVectorType::get(builder_.getInt32Ty(), width);
            Value* on = builder_.CreateTrunc(frame_.index(min(left, loop.lanes)), builder_.getInt32Ty());
            lanes.mask =
                builder_.CreateICmpSLT(builder_.CreateStepVector(numbers), builder_.CreateVectorSplat(width, on));
        }
        values_.lanes = lanes;
        emit(loop.body);
        values_.lanes.reset();
    }

    void emit_vector(const Loop& loop, std::optional<int64_t> most) {
        if (loop.kind == LoopKind::Reduce) start_partials(loop);
        if (most && *most <= most_written_out * loop.lanes) {
            for (int64_t done = 0; done < *most; done += loop.lanes)
                frame_.branch(goes_beyond(loop, done),
                              [&] { emit_lanes(loop, loop.begin + done, loop.extent() - done); });
        } else {
            const Index left = frame_.ranges.simplify(max(loop.extent(), 0) % loop.lanes), tail = loop.end - left;
            values_.lanes = Lanes{loop.variable, Index::variable(loop.variable), static_cast<unsigned>(loop.lanes)};
            emit_serial(loop, tail, loop.lanes);
            values_.lanes.reset();
            frame_.branch(builder_.CreateIsNotNull(frame_.index(left)), [&] { emit_lanes(loop, tail, left); });
        }
        if (loop.kind == LoopKind::Reduce) finish_partials(loop);
    }

    /// Gives each accumulator of a vector Reduce one partial result for each lane.
    void start_partials(const Loop& loop) {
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

    std::vector<Value*> load_partials(ElementId id) {
        std::vector<Value*> loaded;
        for (const Partial& partial : partials_.at(id).vectors)
            loaded.push_back(builder_.CreateLoad(partial.type, partial.memory));
        return loaded;
    }

    /// Folds the upper half of the lanes onto the lower until one is left, and accumulates that.
    void finish_partials(const Loop& loop) {
        walk(loop.body, [&](const Statement& statement) {
            const auto* step = statement.as<Accumulate>();
            if (!step) return;
            std::vector<Value*> folded = load_partials(statement.id);
            for (auto count = static_cast<unsigned>(loop.lanes / 2); count > 0; count /= 2) {
                std::vector<int> lower(count), upper(count);
                std::iota(lower.begin(), lower.end(), 0);
                std::iota(upper.begin(), upper.end(), count);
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
                          [&] { accumulate(*step, folded); });
        });
        partials_.clear();
    }

    /// The body becomes a task of its own, which finds what it needs of this function in a closure.
    void emit_parallel(const Loop& loop) {
        const std::vector<std::pair<std::string, Value*>> captured(frame_.values.begin(), frame_.values.end());
        Value* closure = frame_.stack(builder_.getInt64Ty(), std::ssize(captured), "closure");
        llvm::Type *pointer = builder_.getPtrTy(), *size = builder_.getInt64Ty();
        llvm::Function* function = declare(frame_.module(), context_.kernel.name + "." + loop.variable,
                                           {pointer, size, size}, context_.target);

        KernelEmitter task(context_, function, frame_.ranges);
        task.values_.buffers = values_.buffers;
        task.in_task_ = true;
        for (size_t i = 0; i < captured.size(); ++i) {
            const auto& [name, value] = captured[i];
            builder_.CreateStore(value, builder_.CreateConstGEP1_64(size, closure, i));
            task.frame_.values[name] = task.frame_.field(value->getType(), function->getArg(0), i * sizeof(int64_t));
        }
        Value*& own = task.frame_.values[".worker_scratch"];
        own = task.builder_.CreatePtrAdd(
            own, task.builder_.CreateMul(function->getArg(1), task.frame_.index(context_.scratch.worker_bytes)));
        const std::vector<const Loop*> nest = parallel_nest(loop);
        Shape extents;
        for (const Loop* each : nest) extents.push_back(frame_.ranges.simplify(max(each->extent(), 0)));
        task.frame_.values[".task"] = function->getArg(2);
        task.frame_.ranges.declare(".task", {0, product(extents) - 1});
        const Shape at = delinearize(Index::variable(".task"), extents);
        for (size_t i = 0; i < nest.size(); ++i) {
            task.frame_.values[nest[i]->variable] = task.frame_.index(nest[i]->begin + at[i]);
            task.frame_.ranges.declare(nest[i]->variable, {nest[i]->begin, nest[i]->end - 1});
        }
        task.emit(nest.back()->body);
        task.builder_.CreateRetVoid();

        Value *context = frame_.values.at(".context"), *count = frame_.index(product(extents));
        Value* parallel_for = frame_.field(pointer, context, offsetof(mln_context, parallel_for));
        frame_.branch(
            builder_.CreateAnd(builder_.CreateIsNotNull(parallel_for),
                               builder_.CreateICmpSGT(count, builder_.getInt64(1))),
            [&] {
                auto* type = llvm::FunctionType::get(builder_.getVoidTy(), {pointer, pointer, pointer, size}, false);
                builder_.CreateCall(
                    type, parallel_for,
                    {frame_.field(pointer, context, offsetof(mln_context, pool)), function, closure, count});
            },
            [&] {
                frame_.loop("task", builder_.getInt64(0), count, 1,
                            [&](Value* i) { builder_.CreateCall(function, {closure, builder_.getInt64(0), i}); });
            });
    }

    void emit(const If& branch, ElementId) {
        Value* holds = values_.all_hold({&branch.condition, 1});
        if (!holds->getType()->isVectorTy())
            return frame_.branch(holds, [&] { emit(branch.then_block); }, [&] { emit(branch.else_block); });
        values_.where(holds, [&] { emit(branch.then_block); });
        values_.where(builder_.CreateNot(holds), [&] { emit(branch.else_block); });
    }

    void emit(const Allocate& allocate, ElementId id) {
        const KernelBuffer& buffer = allocate.buffer;
        if (buffer.space == MemorySpace::Shared)
            fail("kernel {} puts {} in a GPU's shared memory", context_.kernel.name, buffer.name);
        values_.buffers[buffer.name] = &buffer;
        frame_.values[buffer.name] =
            buffer.space == MemorySpace::Private
                ? frame_.stack(memory_type(builder_, buffer.dtype), span_of(buffer).evaluate({}), buffer.name)
                : frame_.address(builder_.getInt8Ty(), frame_.values.at(in_task_ ? ".worker_scratch" : ".scratch"),
                                 context_.scratch.offsets.at(id));
    }

    void emit(const Let& let, ElementId) { frame_.values[let.name] = values_.emit(let.value); }

    void emit(const LetIndex& let, ElementId) {
        Value* value = frame_.values[let.name] = values_.emit(let.value);
        if (value->getType()->isVectorTy() || (values_.lanes && let.limit.uses(values_.lanes->variable)))
            fail("in kernel {}, the index {} differs between lanes", context_.kernel.name, let.name);
        frame_.leave_if(builder_.CreateICmpUGE(value, frame_.index(max(let.limit, 0))), [&] {
            builder_.CreateAlignedStore(builder_.getInt32(MLN_BAD_INDEX), frame_.values.at(".status"), llvm::Align(4))
                ->setAtomic(llvm::AtomicOrdering::Monotonic);
            builder_.CreateRetVoid();
        });
        frame_.ranges.declare(let.name, {0, let.limit - 1});
    }

    void emit(const Store& store, ElementId) { values_.store(store.target, values_.emit(store.value)); }

    void emit(const Accumulate& step, ElementId id) {
        std::vector<Value*> values;
        values.reserve(step.values.size());
        for (const Expr& value : step.values) values.push_back(values_.emit(value));
        if (partials_.empty()) return accumulate(step, values);
        builder_.CreateStore(builder_.getTrue(), partials_.at(id).reached);
        const std::vector<Value*> before = load_partials(id), after = values_.combine(step.combiner, before, values);
        for (size_t i = 0; i < after.size(); ++i) {
            Value *mask = values_.lanes->mask, *value = values_.widen(after[i]);
            builder_.CreateStore(mask ? builder_.CreateSelect(mask, value, before[i]) : value,
                                 partials_.at(id).vectors[i].memory);
        }
    }

    void accumulate(const Accumulate& step, std::span<Value* const> values) {
        std::vector<Value*> before;
        before.reserve(values.size());
        for (const Access& accumulator : step.accumulators) before.push_back(values_.load(accumulator));
        const std::vector<Value*> after = values_.combine(step.combiner, before, values);
        for (size_t i = 0; i < after.size(); ++i) values_.store(step.accumulators[i], after[i]);
    }

    void emit(const Prefetch& prefetch, ElementId) {
        const Index offset = values_.lanes
                                 ? prefetch.offset.substitute({{values_.lanes->variable, values_.lanes->first}})
                                 : prefetch.offset;
        Value* address = frame_.address(memory_type(builder_, values_.buffers.at(prefetch.buffer)->dtype),
                                        frame_.values.at(prefetch.buffer), offset);
        Value *read = builder_.getInt32(0), *into_l2 = builder_.getInt32(2), *data = builder_.getInt32(1);
        builder_.CreateIntrinsic(builder_.getVoidTy(), llvm::Intrinsic::prefetch, {address, read, into_l2, data});
    }

    void emit(const Barrier&, ElementId) const { fail("kernel {} has a GPU barrier", context_.kernel.name); }

    struct Partial {
        Value* memory;
        llvm::Type* type;
    };

    /// Of one step of a vector Reduce.
    struct Partials {
        std::vector<Partial> vectors;
        Value* reached = nullptr;  ///< Whether the step has run. If not, its accumulators may not even exist.
    };

    const Context& context_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    ValueEmitter values_{frame_};
    std::map<ElementId, Partials> partials_;
    bool in_task_ = false;
};

}  // namespace

llvm::Function* emit_kernel(llvm::Module& module, const Kernel& kernel, const Target& target) {
    std::vector<std::string> names(kernel_preamble.begin(), kernel_preamble.end());
    for (const KernelBuffer& argument : kernel.arguments) names.push_back(argument.name);
    std::vector<llvm::Type*> types(names.size(), llvm::PointerType::get(module.getContext(), 0));
    for (const Dimension& dimension : kernel.dimensions) names.push_back(dimension.name);
    types.resize(names.size(), llvm::Type::getInt64Ty(module.getContext()));

    llvm::Function* function = declare(module, kernel.name, types, target);
    const Context context{kernel, target, scratch_of(kernel)};
    KernelEmitter(context, function, Ranges(kernel.dimensions)).emit_function(names);
    return function;
}

}  // namespace Mln
