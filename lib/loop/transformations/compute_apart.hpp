// The transformation that lets a GPU decode each weight once for a whole tile.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Gives the second factor of a step of a sum a stage of its own, at the start of the kernel. It is the opposite of
/// ComputeInline, which can later move the formula to where the stage's buffer has come to be read.
struct ComputeApart {
    static constexpr std::string_view name = "ComputeApart";
    ElementId step;

    void declare(Arguments& arguments) { arguments.target(step); }
    Refusal check(const Kernel& kernel) const;
    /// Gives the stage.
    ElementId apply(Kernel& kernel) const;
};

}  // namespace Mln
