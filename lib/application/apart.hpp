// Runs a provider's code at build time, where its faults cannot harm mlnc.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace Mln {

/// Calls `work` in a forked process, so nothing but its answer comes back, or the Error that it threw. If the process
/// crashes or exits, the Error starts with `culprit`. What it prints goes to standard error.
std::vector<std::string> run_apart(const std::string& culprit, const std::function<std::vector<std::string>()>& work);

}  // namespace Mln
