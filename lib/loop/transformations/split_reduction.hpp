// The transformation that lets many blocks work on one reduction.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Reduces each piece of `length` iterations of a loop apart, in a new stage. The loop then combines their results.
/// `stage` is the nest of maps that the loop is in, or the loop itself.
struct SplitReduction {
    static constexpr std::string_view name = "SplitReduction";
    ElementId stage, loop;
    int64_t length;

    void declare(Arguments& arguments) {
        arguments.target(stage);
        arguments.target(loop);
        arguments.parameter("length", length);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the new stage: a map over the pieces, around the stage's own maps.
    ElementId apply(Kernel& kernel) const;
};

}  // namespace Mln
