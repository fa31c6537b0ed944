// When a kernel needs each piece of memory that it is given, so that the memory plan can overlap the others.
#pragma once

#include "loop/scratch.hpp"
#include "loop/stages.hpp"

namespace Mln {

struct KernelUse {
    /// A result, and an operand that is read for the last time, element by element, as the result is first written.
    struct Overwrite {
        size_t result, operand;
    };

    Scratch scratch;
    Device device = Device::Local;
    size_t stages = 1;
    std::vector<Stages> arguments;
    Stages temporaries;  ///< Those in the shared part of the scratch.
    std::vector<Overwrite> overwrites;
    /// An operand that is read for the last time as it becomes the first of the temporaries, which may take its place.
    std::optional<size_t> converted;
};

/// A GPU reads through a cache that misses its own writes, so there a kernel needs everything from start to end.
KernelUse use_of(const Kernel& kernel);

}  // namespace Mln
