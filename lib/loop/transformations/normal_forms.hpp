// The transformations that bring one loop into the plain form that the others take: a map that counts up by 1.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Takes `offset` from a loop's bounds, and adds it wherever the body uses the variable.
struct LoopShift {
    static constexpr std::string_view name = "LoopShift";
    ElementId loop;
    Index offset;

    void declare(Arguments& arguments) {
        arguments.target(loop);
        arguments.parameter("offset", offset);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Makes a loop that counts down count up. The body still sees the values in the old order.
struct LoopRotate {
    static constexpr std::string_view name = "LoopRotate";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Makes a loop of any stride count its iterations from 0.
struct LoopUnitStride {
    static constexpr std::string_view name = "LoopUnitStride";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Turns an `if` around the whole body into a bound of the loop.
struct LoopConditionNormalize {
    static constexpr std::string_view name = "LoopConditionNormalize";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Moves the stores that each iteration overwrites to after the loop, with the variable's last value.
struct LoopIndvarFinalize {
    static constexpr std::string_view name = "LoopIndvarFinalize";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Makes a map of a `for` that carries no dependence.
struct LoopParallelization {
    static constexpr std::string_view name = "LoopParallelization";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

/// Puts the body of a loop that runs once in its place.
struct TrivialLoopElimination {
    static constexpr std::string_view name = "TrivialLoopElimination";
    ElementId loop;

    void declare(Arguments& arguments) { arguments.target(loop); }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
