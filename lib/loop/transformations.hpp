// The loop transformations. Each is defined in the file of its family under transformations/.
#pragma once

#include "loop/kernel.hpp"
#include "transform/registry.hpp"

namespace Mln {

const Registry<Kernel>& loop_transformations();

/// Cuts a loop into a loop over tiles and a loop within a tile, which keeps the id.
struct LoopTiling {
    static constexpr std::string_view name = "LoopTiling";
    ElementId loop;
    int64_t tile_size;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("tile_size", tile_size);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the loop over tiles.
    ElementId apply(Kernel& kernel) const;
};

/// Runs the iterations from `split_point` on in a second loop.
struct LoopSplit {
    static constexpr std::string_view name = "LoopSplit";
    ElementId loop;
    Index split_point;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("split_point", split_point);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the second loop.
    ElementId apply(Kernel& kernel) const;
};

/// Gives the body of `loop` two versions: one where `ragged` runs over a whole tile, and one for the remainder.
struct LoopPeeling {
    static constexpr std::string_view name = "LoopPeeling";
    ElementId loop, ragged;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.target(ragged);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Makes one loop, which keeps the outermost's id, of `count` perfectly nested ones.
struct MapCollapse {
    static constexpr std::string_view name = "MapCollapse";
    ElementId loop;
    int64_t count;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("count", count);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Swaps a loop with its only child. Each keeps its id.
struct LoopInterchange {
    static constexpr std::string_view name = "LoopInterchange";
    ElementId outer, inner;

    void declare(Arguments& arguments) {
        arguments.target(outer);
        arguments.target(inner);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Moves `child` and the statements after it into a second loop. A temporary that both loops need moves out of them,
/// with an element for each iteration.
struct LoopDistribute {
    static constexpr std::string_view name = "LoopDistribute";
    ElementId loop, child;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.target(child);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the second loop.
    ElementId apply(Kernel& kernel) const;
};

/// Moves a stage into a loop of its readers. There it computes only the region that one iteration reads, and its
/// buffer shrinks to that.
struct ComputeAt {
    static constexpr std::string_view name = "ComputeAt";
    ElementId stage, loop;

    void declare(Arguments& arguments) {
        arguments.target(stage);
        arguments.target(loop);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Makes a loop work on a compact copy of the region of a buffer that it touches, with the axes in the order `layout`.
/// The copy is filled before the loop and, if the loop writes it, copied back after.
struct LocalStorage {
    static constexpr std::string_view name = "LocalStorage";
    ElementId loop;
    std::string buffer;
    std::vector<int64_t> layout;

    struct Copies {
        ElementId in, out;  ///< `out` is 0 if there is none.
    };

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("buffer", buffer);
        arguments.parameter("layout", layout);
    }
    Refusal check(const Kernel& kernel) const;
    Copies apply(Kernel& kernel) const;
};

/// Lays a constant argument out in the order in which `reader` reads it: one axis for each loop that its subscripts
/// use.
struct PackConstant {
    static constexpr std::string_view name = "PackConstant";
    ElementId reader;
    std::string buffer;

    void declare(Arguments& arguments) {
        arguments.target(reader);
        arguments.parameter("buffer", buffer);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Starts each iteration by asking for the cache line `offset` elements into a buffer.
struct SoftwarePrefetch {
    static constexpr std::string_view name = "SoftwarePrefetch";
    ElementId loop;
    std::string buffer;
    Index offset;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("buffer", buffer);
        arguments.parameter("offset", offset);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Writes out every iteration. Those that may not run are tested for.
struct UnrollTransform {
    static constexpr std::string_view name = "UnrollTransform";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Runs `lanes` iterations at once. A Reduce keeps a partial result in each lane, and combines them at its end.
struct VectorizeTransform {
    static constexpr std::string_view name = "VectorizeTransform";
    ElementId loop;
    int64_t lanes;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("lanes", lanes);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Hands a Map's iterations to the caller's threads. The only child of a parallel loop joins it, as a further axis.
struct OMPTransform {
    static constexpr std::string_view name = "OMPTransform";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
