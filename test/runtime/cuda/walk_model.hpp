// An artifact with device kernels, made without the compiler from walk_model.c and walk_kernels.cpp.
#pragma once

#include "artifact/metadata.hpp"
#include "support/files.hpp"

namespace Mln {

/// forward(x, steps) gives x + 10 * steps and a count of calls. select(x, least) gives those of x from `least` up, and
/// the number of the others.
struct WalkModel {
    static constexpr int64_t read_too_far = -1, huge_grid = -2, bad_index = -3;  ///< Values of `steps`.

    Metadata::Gpu gpu{"sm_80", 0, true};
    int shared_bytes = 64 * 1024;
    std::string ptx;  ///< If there is any, it replaces the simulator's image.

    /// Returns the artifact's path.
    Path write(const Path& folder) const;
};

}  // namespace Mln
