// Wins back what a scheduled CPU kernel loses because its sizes are known only when it runs.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// The sizes that calls have most often, by the names of dimensions.
using HotSizes = std::map<std::string, std::vector<int64_t>>;

/// Gives the kernel a version for each combination of the hot sizes of its dimensions.
void add_hot_versions(Recorder<Kernel>& recorder, const HotSizes& hot);

/// Where a dimension decides how many rows the last register tile has, gives each count code without tests.
void add_remainder_cases(Recorder<Kernel>& recorder);

}  // namespace Mln
