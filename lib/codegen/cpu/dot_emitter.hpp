// Emits the products of a Dot loop on whichever instructions the function's CPU has for them.
#pragma once

#include "codegen/value_emitter.hpp"
#include "loop/dot_product.hpp"

namespace Mln {

class DotEmitter {
public:
    /// Not if its vectors would be a loop, or if they hold bf16 and the CPU has no instruction for that.
    static bool takes(const Frame& frame, const DotNest& nest);

    DotEmitter(Frame& frame, ValueEmitter& values, const Loop& reduction, const DotNest& nest);

    int64_t rounds() const { return *reduction_.end.constant() / reduction_.lanes; }
    /// The loop's body for one group of products. Emit it next, and hand each of its steps to `add`.
    Block start_round(int64_t round);
    void add(const Accumulate& step);

private:
    enum class Method {
        Plain,           ///< Any CPU: multiplies in 32 bits.
        Words,           ///< pmaddwd.
        AddedWords,      ///< VNNI's vpdpwssd, which adds them too.
        NarrowBytes,     ///< pmaddubsw, where the factors are so small that its sums cannot saturate.
        Bytes,           ///< VNNI, which takes one unsigned factor and one signed. The shared one is signed.
        SharedUnsigned,  ///< The same the other way round.
        BiasedBytes,     ///< VNNI, with 128 added to a signed factor and the excess taken off at the end.
        SignedBytes,     ///< Arm's sdot.
        Halves,          ///< vdpbf16ps or bfdot, which take subnormal numbers for 0.
    };

    Method choose(DType factors) const;
    /// The factor in the type of the instruction's elements.
    Expr as_element(const Expr& factor) const;
    /// Whether a load may take the lanes that are off too, as it may where a constant is packed in whole tiles.
    bool has_whole_vector(const Expr& factor) const;
    llvm::Value* shared_factor(const Expr& factor);
    llvm::Value* per_lane_factor(const Expr& factor);
    llvm::Value* sums_of_halves(llvm::Value* sum, llvm::Value* a, llvm::Value* b);
    llvm::Value* plain_sums(llvm::Value* a, llvm::Value* b);
    /// One of an x86 instruction's forms for 128, 256 and 512 bits.
    llvm::Value* x86(const std::array<llvm::Intrinsic::ID, 3>& forms, llvm::ArrayRef<llvm::Value*> operands);
    /// The value, through an empty instruction that keeps its place. Without that, LLVM finishes one sum of the tile
    /// before it starts the next, and spills the factors that they share.
    llvm::Value* in_turn(llvm::Value* value);
    /// Nothing if the sum is still carried in 16 bits.
    llvm::Value* next_sum(llvm::Value* sum, llvm::Value* a, llvm::Value* b);
    /// The memory in which the step that is being emitted keeps a value from round to round.
    llvm::Value* carried(llvm::Type* type);

    Frame& frame_;
    Builder& builder_ = frame_.builder;
    ValueEmitter& values_;
    const Loop& reduction_;
    unsigned lanes_;
    ValueRange shared_range_, per_lane_range_;
    Method method_;
    int64_t round_ = 0;
    size_t step_ = 0;  ///< Counts the unrolled steps of a round.
    std::vector<llvm::Value*> carried_;
};

}  // namespace Mln
