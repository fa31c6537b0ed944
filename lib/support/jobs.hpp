// Running independent parts of a build side by side.
#pragma once

#include <functional>

namespace Mln {

/// Runs job(0) to job(count - 1) on at most `threads` threads. If any throw, this throws what the lowest did, so that
/// the message does not depend on timing.
void run_jobs(size_t count, size_t threads, const std::function<void(size_t)>& job);

}  // namespace Mln
