// Random schedules, for the property that every accepted step keeps a kernel's meaning.
#pragma once

#include "loop/transformations.hpp"

namespace Mln {

/// One of a handful of kernels, after a dozen or so random steps. The same seed gives the same.
struct RandomSchedule {
    explicit RandomSchedule(unsigned seed, Device device = Device::Local);
    /// Starts from a kernel of the caller's, which has a dimension called n.
    RandomSchedule(unsigned seed, Kernel start);
    /// Mostly starts from a random nest, and also takes the steps that reshape loops. Those in `planted` stand in for
    /// the steps of their names.
    static RandomSchedule of_nest(unsigned seed, const Registry<Kernel>& planted = {});

    Kernel original;
    Recorder<Kernel> recorder;

    /// The seed and the steps, for a failure's message.
    std::string story;

private:
    RandomSchedule(unsigned seed, Kernel start, bool reshapes, const Registry<Kernel>& planted);
};

/// The seeds to try: `usual` from 0, or those that the variable MLN_TEST_SEEDS gives as FIRST..END.
std::vector<unsigned> test_seeds(unsigned usual);

}  // namespace Mln
