// The transformations that give a nest of loops another shape, and keep the order of its iterations.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Adds `skew_factor` times the outer variable to the inner one. LoopInterchange then runs the nest in wavefronts.
struct LoopSkewing {
    static constexpr std::string_view name = "LoopSkewing";
    ElementId outer, inner;
    int64_t skew_factor;

    void declare(Arguments& arguments) {
        arguments.target(outer);
        arguments.target(inner);
        arguments.parameter("skew_factor", skew_factor);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Cuts a loop into tiles, and those into smaller ones. The innermost loop keeps the id.
struct MultiLevelTiling {
    static constexpr std::string_view name = "MultiLevelTiling";
    ElementId loop;
    int64_t tile_size;
    std::vector<int64_t> additional_tile_sizes;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("tile_size", tile_size);
        arguments.parameter("additional_tile_sizes", additional_tile_sizes);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the loops over tiles, outermost first.
    std::vector<ElementId> apply(Kernel& kernel) const;
};

/// Makes `target_loops` maps of a perfect nest of more. Each takes an equal share of them, and outer ones the rest.
struct CollapseToDepth {
    static constexpr std::string_view name = "CollapseToDepth";
    ElementId loop;
    int64_t target_loops;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("target_loops", target_loops);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Undoes MapCollapse: makes a nest of a loop whose body divides the variable. The outermost loop keeps the id.
struct MapDelinearize {
    static constexpr std::string_view name = "MapDelinearize";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
