// The transformations that keep the tests for a border out of the loops that run inside it.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Leaves a loop the iterations in `from..to`, and runs the others in a loop before it and a loop after it. Unlike the
/// parts of a LoopSplit, these may end before they begin, so the bounds say all that is known inside them.
struct LoopPartition {
    static constexpr std::string_view name = "LoopPartition";
    ElementId loop;
    Index from, to;

    /// Each is 0 if it could have no iterations.
    struct Sides {
        ElementId before, after;
    };

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("from", from);
        arguments.parameter("to", to);
    }
    Refusal check(const Kernel& kernel) const;
    Sides apply(Kernel& kernel) const;
};

/// Gives the body of `loop` two versions, by those conditions of its first guard that hold or fail for a whole
/// iteration. Neither version tests them again.
struct LoopUnswitching {
    static constexpr std::string_view name = "LoopUnswitching";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
