// Random schedules, for the property that every accepted step keeps a kernel's meaning.
#pragma once

#include "loop/transformations.hpp"

namespace Mln {

/// One of a handful of kernels, after a dozen or so random steps. The same seed gives the same.
struct RandomSchedule {
    explicit RandomSchedule(unsigned seed, Device device = Device::Local);
    /// Starts from a kernel of the caller's, which has a dimension called n.
    RandomSchedule(unsigned seed, Kernel start);

    Kernel original;
    Recorder<Kernel> recorder;

    /// The seed and the steps, for a failure's message.
    std::string story;
};

/// The seeds to try: `usual` from 0, or those that the variable MLN_TEST_SEEDS gives as FIRST..END.
std::vector<unsigned> test_seeds(unsigned usual);

}  // namespace Mln
