// Emits the statements of a kernel that mean the same on a CPU and in one thread of a GPU.
#pragma once

#include "codegen/value_emitter.hpp"

namespace Mln {

class StatementEmitter {
public:
    virtual ~StatementEmitter() = default;

protected:
    StatementEmitter(const Kernel& kernel, llvm::Function* function, Ranges ranges);

    /// Names the function's parameters, and makes them and the kernel's arguments known.
    void take_parameters(std::span<const std::string> names);
    void emit(std::span<const Statement> block);
    /// The loop's variable must have been declared in the ranges.
    void emit_serial(const Loop& loop, const Index& begin, const Index& end, int64_t step);
    std::vector<llvm::Value*> load_accumulators(const Accumulate& step);

    /// A loop with any binding from Dot on. Its variable has been declared in the ranges.
    virtual void emit_bound(const Loop& loop, ElementId id) = 0;
    /// The memory of a buffer that is not private.
    virtual llvm::Value* allocate(const KernelBuffer& buffer, ElementId id) = 0;
    /// Gives the index to go on with, where `is_bad` says whether it is outside 0..limit.
    virtual llvm::Value* checked_index(llvm::Value* index, llvm::Value* is_bad, const Index& limit) = 0;
    /// Runs code that stores to `target`.
    virtual void write(const Access& target, const Emit& store) = 0;
    virtual void emit_prefetch(const Prefetch& prefetch) = 0;
    virtual void emit_barrier() = 0;
    /// Stores MLN_BAD_INDEX in `.status`.
    void report_bad_index();

    const Kernel& kernel_;
    Frame frame_;
    Builder& builder_ = frame_.builder;
    ValueEmitter values_{frame_};
    /// While it is set, it emits the steps of reductions.
    std::function<void(const Accumulate&)> take_step_;

private:
    struct Partial {
        llvm::Value* memory;
        llvm::Type* type;
    };

    /// Of one step of a vector Reduce.
    struct Partials {
        std::vector<Partial> vectors;
        llvm::Value* reached = nullptr;  ///< Whether the step has run. If not, its accumulators may not even exist.
    };

    void emit(const Loop& loop, ElementId id);
    void emit(const If& branch, ElementId id);
    void emit(const Allocate& allocation, ElementId id);
    void emit(const Let& let, ElementId id);
    void emit(const LetIndex& let, ElementId id);
    void emit(const Store& store, ElementId id);
    void emit(const Accumulate& step, ElementId id);
    void emit(const Prefetch& prefetch, ElementId) { emit_prefetch(prefetch); }
    void emit(const Barrier&, ElementId) { emit_barrier(); }
    llvm::Value* goes_beyond(const Loop& loop, int64_t done);
    void emit_unrolled(const Loop& loop, int64_t most);
    void emit_lanes(const Loop& loop, const Index& first, const Index& left);
    void emit_vector(const Loop& loop, std::optional<int64_t> most);
    void start_partials(const Loop& loop);
    std::vector<llvm::Value*> load_partials(ElementId id);
    void finish_partials(const Loop& loop);
    void accumulate(const Accumulate& step, std::span<llvm::Value* const> values);

    std::map<ElementId, Partials> partials_;
};

}  // namespace Mln
