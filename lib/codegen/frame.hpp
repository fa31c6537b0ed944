// A function being emitted: what its names stand for, its indices, and its control flow.
#pragma once

#include "codegen/scalar_ops.hpp"
#include "support/ranges.hpp"

namespace Mln {

using Emit = std::function<void()>;

class Frame {
public:
    /// Starts the function's body.
    Frame(llvm::Function* function, Ranges ranges);

    Builder builder;
    Ranges ranges;
    /// Variables and buffers by name. The emitter's own entries start with a dot.
    std::map<std::string, llvm::Value*> values;
    /// Works out an index in 32 bits where the ranges prove that it fits. The registers of a GPU or of a Cortex-M
    /// have no more.
    bool narrows_indices = false;

    llvm::Function* function() const { return builder.GetInsertBlock()->getParent(); }
    llvm::Module& module() const { return *function()->getParent(); }

    /// An i64.
    llvm::Value* index(const Index& value);
    /// base + offset elements, added up from the outermost variable inwards, so that loops can hoist what they share.
    llvm::Value* address(llvm::Type* element, llvm::Value* base, const Index& offset);
    /// Loads from some bytes into a structure.
    llvm::Value* field(llvm::Type* type, llvm::Value* base, size_t offset);
    /// The target's size_t.
    llvm::IntegerType* size_type() const;
    llvm::Constant* size(size_t value) const { return llvm::ConstantInt::get(size_type(), value); }
    /// In an array or structure whose members all have the size of a pointer, as mln_context's do, the member that
    /// lies at this offset on the machine that mlnc runs on.
    llvm::Value* word_address(llvm::Value* base, size_t offset_here);
    llvm::Value* word(llvm::Type* type, llvm::Value* base, size_t offset_here);
    /// The size that such a structure has on the target.
    size_t bytes_there(size_t bytes_here) const;
    /// Memory for the whole call.
    llvm::Value* stack(llvm::Type* type, int64_t count, const std::string& name);

    /// Emits only the arm that is taken if the condition is a constant.
    void branch(llvm::Value* condition, const Emit& then_arm, const Emit& else_arm = {});
    llvm::Value* choose(llvm::Value* condition, const std::function<llvm::Value*()>& value,
                        const std::function<llvm::Value*()>& otherwise);
    /// Runs `leave`, which must return from the function, if the condition holds.
    void leave_if(llvm::Value* condition, const Emit& leave);
    /// Runs the body for begin, begin + step, ... while that is below end.
    void loop(const std::string& name, llvm::Value* begin, llvm::Value* end, int64_t step,
              const std::function<void(llvm::Value*)>& body);
    /// The same, with the counter as the value called `name`.
    void loop(const std::string& name, const Index& begin, const Index& end, int64_t step, const Emit& body);
    llvm::BasicBlock* new_block(const std::string& name);

private:
    /// The integer type that holds all of these.
    llvm::IntegerType* type_for(std::initializer_list<Index> values);
    llvm::Value* polynomial(const Index& value, llvm::IntegerType* type);
    llvm::Value* atom(const Atom& value);
    bool is_at_least(int64_t least, const Index& value);

    int outer_variables_;  ///< Those that were declared before the function began.
    /// Proofs about them hold throughout, and an extent deep in a network makes a long one.
    std::map<std::string, bool> proofs_;
};

}  // namespace Mln
