// Emits one launch of a kernel as the code of one GPU thread. loop/launch.hpp says what the bindings mean.
#pragma once

#include "codegen/statement_emitter.hpp"
#include "codegen/target.hpp"
#include "loop/instructions.hpp"
#include "loop/scratch.hpp"

namespace Mln {

class EntryEmitter final : StatementEmitter {
public:
    EntryEmitter(const Kernel& kernel, const Launch& launch, const Target& target, llvm::Function* function);

    void emit_function(std::span<const std::string> parameters);

private:
    /// The thread's position along an axis of the block.
    static Index thread(size_t axis) { return Index::variable(std::string(".thread_") + "xyz"[axis]); }
    /// Its position in the whole block.
    Index rank() const { return thread(0) + (thread(1) + thread(2) * launch_.block[1]) * launch_.block[0]; }

    // entry_emitter.cpp
    void read_position(const std::string& name, unsigned intrinsic, int64_t count);
    void check_subscripts(const Access& access);
    void emit_bound(const Loop& loop, ElementId id) override;
    llvm::Value* allocate(const KernelBuffer& buffer, ElementId id) override;
    llvm::Value* shared_memory(ElementId id);
    llvm::Value* checked_index(llvm::Value* index, llvm::Value* is_bad, const Index& limit) override;
    void write(const Access& target, const Emit& store) override;
    void emit_prefetch(const Prefetch&) override {}
    void emit_barrier() override;
    void emit_in_turn(const Loop& loop);
    void emit_reduction(const Loop& loop, ElementId id);
    std::vector<llvm::Value*> exchange(const Loop& loop, ElementId id, const Combiner& combiner,
                                       std::vector<llvm::Value*> own);

    // tiles.cpp
    void emit_cooperative(const Loop& loop);
    bool can_copy_asynchronously(std::span<const Loop* const> nest) const;
    void emit_asynchronously(const Statement& statement);
    void emit_pipeline(const Loop& loop);
    void emit_fragment_nest(const Loop& rows);
    void emit_product(const Loop& loop);

    const Launch& launch_;
    const Target& target_;
    Scratch scratch_;
    SharedMemory shared_;
    unsigned spread_ = 0;       ///< The axes that the loops around have, as bits.
    bool prefetching_ = false;  ///< The copies of a pipeline are being emitted.
    /// For each fragment, the matrix of the elements that one lane holds.
    std::map<std::string, KernelBuffer> fragments_;
};

}  // namespace Mln
