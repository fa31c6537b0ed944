// The loop IR: a kernel is a tree of statements over buffers. Names are scoped by block and never shadow.
#pragma once

#include "loop/expr.hpp"
#include "support/device.hpp"
#include "support/ranges.hpp"
#include "transform/step.hpp"

namespace Mln {

/// How PackConstant rearranged a constant: element [axes...] is source[indices...], or 0 where that is outside it.
struct Packing {
    std::vector<std::string> axes;
    Shape source_shape;
    Shape indices;
};

enum class Role {
    Input,
    Constant,  ///< An input that is known at build time, so its layout is the kernel's to choose.
    Output,    ///< May be read too. It overlaps no other argument.
    Temporary,
};

enum class MemorySpace {
    Global,    ///< Arguments, and temporaries in the workspace.
    Shared,    ///< Shared by the threads of a GPU block.
    Private,   ///< One thread's registers or stack. The shape is constant.
    Fragment,  ///< An f32 matrix in the registers of a GPU warp, spread over its lanes as tensor cores leave it.
};

struct KernelBuffer {
    std::string name;
    DType dtype = DType::Float32;
    Shape shape;  ///< Uses dimensions only, as do strides and offset.
    Role role = Role::Temporary;
    MemorySpace space = MemorySpace::Global;
    Shape strides;  ///< In elements. Empty means dense and row-major.
    Index offset;
    std::optional<Packing> packing;
};

struct Statement;
using Block = std::vector<Statement>;

enum class LoopKind {
    For,     ///< Iterations run in order.
    Map,     ///< No iteration touches what another writes.
    Reduce,  ///< As Map, but for Accumulate statements whose accumulators do not depend on the loop's variable.
};

/// How a loop is run. It never changes what the loop computes. Those from GridX on are a GPU's; see launch.hpp.
enum class Binding {
    Serial,
    Unroll,
    Vector,
    Dot,  ///< With the maps inside it, sums of products of small integers, on a CPU's dot-product instructions.
    Parallel,
    GridX,  ///< One block for each iteration.
    GridY,
    GridZ,
    ThreadX,  ///< The block's threads along this axis take the iterations in turn.
    ThreadY,
    ThreadZ,
    Cooperative,  ///< Fills shared memory. All the block's threads share it, whatever loops they are in.
    Pipelined,    ///< Its cooperative copies run some iterations ahead of the rest of its body.
    Mma,          ///< With the two maps inside it, a matrix product on a warp's tensor cores.
    Fragment,     ///< With the map inside it, each lane of a warp takes the elements of a fragment that it holds.
};

constexpr bool is_grid(Binding binding) {
    return binding >= Binding::GridX && binding <= Binding::GridZ;
}
constexpr bool is_thread(Binding binding) {
    return binding >= Binding::ThreadX && binding <= Binding::ThreadZ;
}

/// Runs `variable` from `begin` up to but not including `end`.
struct Loop {
    LoopKind kind = LoopKind::Map;
    std::string variable;
    Index begin, end;
    Block body;
    Binding binding = Binding::Serial;
    /// Of a Vector loop, a power of two; the last vector is masked if it is not full. Of a thread loop, the threads.
    /// Of a Pipelined loop, the iterations that are under way at once. Of a Dot loop, the products that one
    /// instruction adds up in each lane.
    int64_t lanes = 1;
    /// What the variable grows by; never 0. Below 0, it runs down from `begin` and stops above `end`. Lowering and
    /// steps make only loops of stride 1, which is all that most steps and the emitters take.
    int64_t stride = 1;

    /// The number of iterations, at stride 1.
    Index extent() const { return end - begin; }
};

struct If {
    Index condition;  ///< Holds if it is at least 0.
    Block then_block, else_block;
};

/// A temporary with undefined contents, which lives to the end of the block.
struct Allocate {
    KernelBuffer buffer;
};

struct Let {
    std::string name;
    Expr value;
};

/// A data-dependent index or bound. The kernel fails with MLN_BAD_INDEX unless 0 <= value < limit.
struct LetIndex {
    std::string name;
    Expr value;  ///< An i64.
    Index limit;
};

struct Store {
    Access target;
    Expr value;
};

/// The step of a Reduce: accumulators = combiner(accumulators, values).
struct Accumulate {
    std::vector<Access> accumulators;
    std::vector<Expr> values;
    Combiner combiner;
};

/// Asks for the cache line `offset` elements into an argument. It has no effect on values, and may point outside.
struct Prefetch {
    std::string buffer;
    Index offset;
};

/// Waits for the threads of a GPU block.
struct Barrier {};

struct Statement {
    ElementId id = 0;  ///< Unique in its kernel, from 1. A moved statement keeps its id; a copy gets a new one.
    std::variant<Loop, If, Allocate, Let, LetIndex, Store, Accumulate, Prefetch, Barrier> node;

    template <typename T>
    const T* as() const {
        return std::get_if<T>(&node);
    }
    template <typename T>
    T* as() {
        return std::get_if<T>(&node);
    }
};

/// Each loop nest at the top of the body is a stage, which fills a temporary or an output.
struct Kernel {
    std::string name;
    std::vector<Dimension> dimensions;
    std::vector<KernelBuffer> arguments;
    Block body;
    bool exact = false;  ///< Float arithmetic keeps its order and its roundings.
    Device device = Device::Local;
};

/// "for", "map", "reduce", "if", "allocate", "let", "index", "store", "accumulate", "prefetch" or "barrier".
std::string_view type_of(const Statement& statement);
std::optional<std::string> element_type(const Kernel& kernel, ElementId id);

/// A kernel for a GPU has rules that any step might break, so the Recorder tries each step on a copy first.
inline bool needs_rehearsal(const Kernel& kernel) {
    return kernel.device != Device::Local;
}
/// Why the kernel cannot run on a GPU as it is bound, or might race there. Defined in launch_rules.cpp.
std::optional<std::string> broken_rule(const Kernel& kernel);

/// Gives each statement whose id is 0 the next id above the highest, in the order of the text.
void number_statements(Kernel& kernel);

/// The position of an element in the buffer's memory, in elements.
Index address_of(const KernelBuffer& buffer, std::span<const Index> indices);
/// The elements of memory that the buffer takes, gaps included.
Index span_of(const KernelBuffer& buffer);

}  // namespace Mln
