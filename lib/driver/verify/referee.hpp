// Judges the builds that take a prefix of one record's steps, without taking a flipped code for a fault.
#pragma once

#include "driver/verify/samples.hpp"

namespace Mln {

/// The steps before the first that quantises, and those up to the last. Both are 0 if none does.
struct QuantizingSteps {
    size_t first = 0, end = 0;
};

QuantizingSteps quantizing_steps(const Record& record);

/// A sample that has no outputs of its own must have those of the -O0 build without calibration.
/// `loaded` is `build`, loaded.
Agreement referee(const Trials& trials, const Compilation& build, const Loaded& loaded, std::span<const Sample> samples,
                  const Criteria& criteria);

}  // namespace Mln
