// The depfile of a build, in the part of Make's syntax that Ninja and CMake read too.
#pragma once

#include <span>
#include <vector>

#include "support/input_log.hpp"

namespace Mln {

struct Depfile {
    Path file;
    std::vector<Path> targets;
    bool links_more = false;  ///< Also for # and $, whose escapes CMake drops on the way to Ninja.
};

/// One rule by which the targets depend on the inputs, and an empty one for each input, so that it may be removed.
/// An input whose path those tools cannot spell is named through a link in the folder FILE.links. Throws Error.
void write_depfile(const Depfile& depfile, const BuildInputs& inputs, std::span<const Path> outputs);

}  // namespace Mln
