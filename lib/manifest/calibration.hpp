// Where the samples are that integer dtypes are calibrated on.
#pragma once

#include "manifest/policy.hpp"
#include "support/files.hpp"

namespace Mln {

/// `[calibration]` or `--calibration`. The paths may not exist, as only a build that quantises reads them.
struct CalibrationPlan {
    using Paths = std::vector<Located<Path>>;

    struct Input {
        Located<std::string> name;
        Paths paths;  ///< Files, and folders of them.
    };

    /// The calls of one entrypoint. It has `samples` or `inputs`, and not both.
    struct Calls {
        Located<std::string> entrypoint;  ///< Empty means the first.
        Paths samples;
        std::vector<Input> inputs;
    };

    std::vector<Calls> calls;  ///< In the manifest's order.
    bool resets_state = false;
};

/// Replaces the first entrypoint's samples by those of `--calibration [INPUT=]PATH`, if there are any. Throws Error.
void set_calibration(CalibrationPlan& plan, std::span<const std::string> flags);

}  // namespace Mln
