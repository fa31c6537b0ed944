// The loop transformations for kernels that are on cuda. Besides its own guards, each is refused if it would break one
// of the rules in launch_rules.cpp.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Makes a map a launch, along the grid's x. With a `block_size` above 1, a block takes that many iterations, one to a
/// thread. Values that were computed before the map move into it, or into global memory.
struct OffloadTransform {
    static constexpr std::string_view name = "OffloadTransform";
    ElementId loop;
    int64_t block_size = 1;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("block_size", block_size);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the loop over blocks.
    ElementId apply(Kernel& kernel) const;
};

/// Gives a map that is nested in a launch's the grid's next axis, and `block_size` threads along that axis.
struct CUDAParallelizeNestedMap {
    static constexpr std::string_view name = "CUDAParallelizeNestedMap";
    ElementId loop;
    int64_t block_size = 1;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("block_size", block_size);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the loop over blocks.
    ElementId apply(Kernel& kernel) const;
};

/// Deals the iterations of a Map or a Reduce out to `parallel_size` threads along an axis of the block. Private buffers
/// that a Map fills move to shared memory, and barriers are added.
struct GPUOffloadNestedLoop {
    static constexpr std::string_view name = "GPUOffloadNestedLoop";
    ElementId loop;
    std::string target_level;  ///< "thread_x", "thread_y" or "thread_z".
    int64_t parallel_size;
    std::string gpu_type = "CUDA";

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("target_level", target_level);
        arguments.parameter("parallel_size", parallel_size);
        arguments.parameter("gpu_type", gpu_type);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// In the perfect nest of a launch, lifts each map above the loops that run in order, as far as dependences allow.
struct GPULoopReordering {
    static constexpr std::string_view name = "GPULoopReordering";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Rounds a loop's trip count up to a `multiple`, by default its threads, and moves the test for the end onto the loads
/// and stores inside. Every thread then comes to every barrier, and tiles are whole.
struct GPUConditionPropagation {
    static constexpr std::string_view name = "GPUConditionPropagation";
    ElementId loop;
    int64_t multiple = 0;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.optional("multiple", multiple);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// GPUConditionPropagation on each loop, from `root` inwards, that leaves some of its threads idle.
struct GPUConditionPropagationScope {
    static constexpr std::string_view name = "GPUConditionPropagationScope";
    ElementId root;

    void declare(Arguments& arguments) { arguments.target(root); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Widens each cooperative copy in a loop to the widest piece that is aligned: 16, 8 or 4 bytes.
struct TileVectorizer {
    static constexpr std::string_view name = "TileVectorizer";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Runs the cooperative copies of a loop `stages` - 1 iterations ahead of its work, with cp.async where they allow it.
struct SoftwarePipelining {
    static constexpr std::string_view name = "SoftwarePipelining";
    ElementId loop;
    int64_t stages;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("stages", stages);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Gives a matrix product of 16-bit floats in shared memory to a warp's tensor cores. Its result becomes a fragment,
/// and the nests that clear and finish that are dealt out to the warp's lanes.
struct TensorCoreTiling {
    static constexpr std::string_view name = "TensorCoreTiling";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Removes a stage that fills a buffer with zeros, where the next stage loads each element just once and then
/// overwrites it, as a tile that LocalStorage keeps does. The load becomes a zero.
struct RedundantZeroInitElimination {
    static constexpr std::string_view name = "RedundantZeroInitElimination";
    ElementId fill;

    void declare(Arguments& arguments) { arguments.target(fill); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Replaces a grid of tiles by `num_blocks` blocks, each with an equal share of all the tiles' `panels`. They store
/// partial results, which a second stage adds up in a fixed order before it does the epilogue.
struct StreamK {
    static constexpr std::string_view name = "StreamK";
    ElementId tiles, panels;
    int64_t num_blocks;

    void declare(Arguments& arguments) {
        arguments.target(tiles);
        arguments.target(panels);
        arguments.parameter("num_blocks", num_blocks);
    }
    Refusal check(const Kernel& kernel) const;
    /// Gives the second stage.
    ElementId apply(Kernel& kernel) const;
};

/// Computes a stage's elements wherever they are read, and removes its buffer. It serves any device.
struct ComputeInline {
    static constexpr std::string_view name = "ComputeInline";
    ElementId stage;

    void declare(Arguments& arguments) { arguments.target(stage); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// The loops that become the axes of the copy that LocalStorage makes in shared memory, as its `layout` numbers them.
std::vector<ElementId> staging_axes(const Kernel& kernel, ElementId loop, const std::string& buffer);

}  // namespace Mln
