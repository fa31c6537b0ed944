// The transformation that lets a reduction's loop move inside a tile of results, as one more axis of that tile.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Makes a reduce a map, in which each iteration has an accumulator of its own. A second loop combines those.
struct PartialResults {
    static constexpr std::string_view name = "PartialResults";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    /// Gives the second loop.
    ElementId apply(Kernel& kernel) const;
};

}  // namespace Mln
