// The transformation that gives an epilogue to a stage which a lowering wrote as statements.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Moves a stage that reads each element of a temporary once into the stage before it, right behind the store of that
/// element. The temporary shrinks to one value.
struct InlineConsumer {
    static constexpr std::string_view name = "InlineConsumer";
    ElementId consumer;
    std::string buffer;

    void declare(Arguments& arguments) {
        arguments.target(consumer);
        arguments.parameter("buffer", buffer);
    }
    Refusal check(const Kernel& kernel) const;
    void apply(Kernel& kernel) const;
};

}  // namespace Mln
