#include "codegen/cpu/task_split.hpp"

#include <mln/c/abi.h>

#include <algorithm>

#include "codegen/c_interface.hpp"
#include "loop/cycles.hpp"

namespace Mln {
namespace {

using llvm::Value;

/// With so many, a worker that runs out waits for about a sixtieth of the loop.
constexpr int64_t most_tasks_per_worker = 32;

Value* smaller(Builder& builder, Value* a, Value* b) {
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
}

Value* larger(Builder& builder, Value* a, Value* b) {
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
}

Value* context_field(Frame& frame, llvm::Type* type, size_t offset) {
    return frame.field(type, frame.values.at(".context"), offset);
}

Value* parallel_for(Frame& frame) {
    return context_field(frame, frame.builder.getPtrTy(), offsetof(mln_context, parallel_for));
}

bool has_fixed_sizes(const Frame& frame, const Kernel& kernel) {
    return std::ranges::any_of(kernel.dimensions, [&](const Dimension& dimension) {
        return llvm::isa<llvm::Constant>(frame.values.at(dimension.name));
    });
}

}  // namespace

TaskSplit::TaskSplit(const Kernel& kernel, const Loop& loop, const Ranges& ranges)
    : kernel_(kernel), nest_(parallel_nest(loop)) {
    extents_.reserve(nest_.size());
    for (const Loop* each : nest_) extents_.push_back(ranges.simplify(max(each->extent(), 0)));
}

Value* TaskSplit::most_worthwhile_tasks(Frame& frame) const {
    Builder& builder = frame.builder;
    const std::vector<CycleTerm> terms = cycles_of(*nest_.front(), frame.ranges);
    // No strategy gives threads a loop that is never worth it, so whoever did knows better than the estimate. A version
    // for fixed sizes has only inherited its threads.
    if (most_cycles(terms, frame.ranges) < 2 * least_task_cycles && !has_fixed_sizes(frame, kernel_))
        return builder.getInt64(INT32_MAX);
    llvm::Type* real = builder.getDoubleTy();
    Value* sum = llvm::ConstantFP::get(real, 0);
    for (const CycleTerm& term : terms) {
        Value* tasks = llvm::ConstantFP::get(real, term.cycles / least_task_cycles);
        for (const Index& count : term.counts)
            tasks = builder.CreateFMul(
                tasks, builder.CreateSIToFP(larger(builder, frame.index(count), builder.getInt64(0)), real));
        sum = builder.CreateFAdd(sum, tasks);
    }
    return builder.CreateIntrinsic(builder.getInt64Ty(), llvm::Intrinsic::fptosi_sat, {sum});
}

void TaskSplit::count_tasks(Frame& frame) const {
    Builder& builder = frame.builder;
    Value* one = builder.getInt64(1);
    const auto with_threads = [&] {
        Value* workers =
            larger(builder, context_field(frame, builder.getInt64Ty(), offsetof(mln_context, workers)), one);
        Value* worthwhile = most_worthwhile_tasks(frame);
        // Few tasks come in whole rounds, so that each worker gets as many.
        Value* rounds =
            smaller(builder, builder.CreateUDiv(worthwhile, workers), builder.getInt64(most_tasks_per_worker));
        Value* tasks =
            builder.CreateSelect(builder.CreateIsNull(rounds), worthwhile, builder.CreateMul(rounds, workers));
        return larger(builder, smaller(builder, tasks, frame.index(product(extents_))), one);
    };
    Value* tasks = frame.choose(builder.CreateIsNotNull(parallel_for(frame)), with_threads, [&] { return one; });
    frame.values[".tasks"] = tasks;
}

// The innermost loop of the nest stays a loop, so that an iteration costs what it would without threads. The others
// are counted through as one loop of rows, of which a task may have only a part of the first and the last.
void TaskSplit::emit_task(Frame& frame, Value* number, const std::function<void(const Block&)>& emit_body) const {
    Builder& builder = frame.builder;
    Value *zero = builder.getInt64(0), *one = builder.getInt64(1), *iterations = frame.index(product(extents_));
    const auto start_of = [&](Value* task) {
        return builder.CreateUDiv(builder.CreateMul(task, iterations), frame.values.at(".tasks"));
    };
    Value *first = start_of(number), *end = start_of(builder.CreateAdd(number, one));

    const auto enter = [&](const Loop& loop, Value* value) {
        frame.values[loop.variable] = value;
        frame.ranges.declare(loop.variable, {loop.begin, loop.end - 1});
    };
    const auto emit_columns = [&](Value* from, Value* to) {
        const Loop& inner = *nest_.back();
        Value* begin = frame.index(inner.begin);
        frame.loop(inner.variable, builder.CreateNSWAdd(begin, from), builder.CreateNSWAdd(begin, to), 1,
                   [&](Value* counter) {
                       enter(inner, counter);
                       emit_body(inner.body);
                   });
    };
    if (nest_.size() == 1) return emit_columns(first, end);

    const std::span outer = std::span(extents_).first(nest_.size() - 1);
    Value* width = larger(builder, frame.index(extents_.back()), one);
    Value* end_row = builder.CreateUDiv(builder.CreateAdd(end, builder.CreateSub(width, one)), width);
    frame.loop("row", builder.CreateUDiv(first, width), end_row, 1, [&](Value* row) {
        frame.values[".row"] = row;
        frame.ranges.declare(".row", {0, product(outer) - 1});
        const Shape at = delinearize(Index::variable(".row"), outer);
        for (size_t i = 0; i < at.size(); ++i) enter(*nest_[i], frame.index(nest_[i]->begin + at[i]));
        Value* before = builder.CreateMul(row, width);
        emit_columns(larger(builder, builder.CreateSub(first, before), zero),
                     smaller(builder, builder.CreateSub(end, before), width));
    });
}

void TaskSplit::run_tasks(Frame& frame, llvm::Function* task, Value* closure) {
    Builder& builder = frame.builder;
    llvm::Type* pointer = builder.getPtrTy();
    Value *tasks = frame.values.extract(".tasks").mapped(), *zero = builder.getInt64(0);
    frame.branch(
        builder.CreateICmpSGT(tasks, builder.getInt64(1)),
        [&] {
            Value* callee = parallel_for(frame);
            call_through(builder, builder.getVoidTy(), callee,
                         {context_field(frame, pointer, offsetof(mln_context, pool)), task, closure, tasks});
        },
        [&] { builder.CreateCall(task, {closure, zero, zero}); });
}

}  // namespace Mln
