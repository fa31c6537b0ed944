// `mlnc tune`: from a manifest or a model, and flags, to a tuned file.
#pragma once

#include "driver/build.hpp"
#include "tune/tuner.hpp"

namespace Mln {

struct TunedFile {
    TuneResult result;
    Path path;
    /// What makes builds take the file, or empty if the manifest has it already.
    std::string advice;
    size_t stored = 0;  ///< Entries that went into the cache.
};

/// Starts from the plan's tuned file, or else from what is at the output. `build.output` names a file; without it, that
/// is the plan's tuned file, or NAME.tuned.json. Throws Error.
TunedFile tune(BuildOptions build, const TuneOptions& options);

}  // namespace Mln
