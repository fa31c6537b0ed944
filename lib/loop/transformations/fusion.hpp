// The transformations that make one loop of two neighbours. Unlike ComputeAt, they compute nothing twice, and take
// loops whose insides are scheduled already.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Merges two maps of which each iteration depends only on the same iteration of the other. A temporary between them
/// shrinks to what one iteration uses.
struct MapFusion {
    static constexpr std::string_view name = "MapFusion";
    ElementId first, second;

    void declare(Arguments& arguments) {
        arguments.target(first);
        arguments.target(second);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Merges two loops over tiles, where the second reads a halo around the tile that the first wrote. They run in order,
/// the second as many tiles behind as its halo needs. A temporary between them shrinks to a ring of the rows in use.
struct TileFusion {
    static constexpr std::string_view name = "TileFusion";
    ElementId first, second;

    void declare(Arguments& arguments) {
        arguments.target(first);
        arguments.target(second);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
