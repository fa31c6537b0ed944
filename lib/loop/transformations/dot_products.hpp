// The transformations that bring a product of codes onto a CPU's dot-product instructions.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Lays a constant matrix out so that one vector holds `group` neighbouring elements from each of `lanes` neighbouring
/// positions along `axis`. Unlike a packing, that follows no loops, so kernels with other tiles can share the bytes.
struct InterleaveConstant {
    static constexpr std::string_view name = "InterleaveConstant";
    std::string buffer;
    int64_t axis, lanes, group;

    void declare(Arguments& arguments) {
        arguments.parameter("buffer", buffer);
        arguments.parameter("axis", axis);
        arguments.parameter("lanes", lanes);
        arguments.parameter("group", group);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Keeps a temporary of bytes in i16, or of 16-bit floats in f32, so that its readers need not widen each element
/// again.
struct WidenStorage {
    static constexpr std::string_view name = "WidenStorage";
    ElementId allocation;

    void declare(Arguments& arguments) { arguments.target(allocation); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Runs a reduction and the maps inside it on instructions that add `group` products to each lane.
struct DotProductTiling {
    static constexpr std::string_view name = "DotProductTiling";
    ElementId loop;
    int64_t group;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("group", group);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
