// The transformations that give code a version of its own for a value that is otherwise known only when it runs.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Adds a version of the kernel's body for calls whose dimensions have these sizes. It shares the arguments' layouts.
struct FixDimensions {
    static constexpr std::string_view name = "FixDimensions";
    static constexpr int64_t open = -1;
    std::vector<int64_t> sizes;  ///< One for each of the kernel's dimensions, or `open`.

    void declare(Arguments& arguments) { arguments.parameter("sizes", sizes); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Gives the second arm of a branch, as LoopPeeling leaves it, a version for each count that `ragged` may have there.
struct RemainderCases {
    static constexpr std::string_view name = "RemainderCases";
    ElementId branch, ragged;

    void declare(Arguments& arguments) {
        arguments.target(branch);
        arguments.target(ragged);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// The dimensions that can have only one value where the condition holds, with those values.
std::map<std::string, int64_t> sizes_fixed_by(const Index& condition, std::span<const Dimension> dimensions);

}  // namespace Mln
