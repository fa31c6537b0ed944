// Running independent parts of a build side by side.
#pragma once

#include <functional>
#include <string>

namespace Mln {

/// Runs job(0) to job(count - 1) on at most `threads` threads. If any throw, this throws what the lowest did, so that
/// the message does not depend on timing.
void run_jobs(size_t count, size_t threads, const std::function<void(size_t)>& job);

/// Runs make(0) to make(count - 1) in the same way, and hands what they give to `use`, in order and one at a time. At
/// most `threads` results exist at once. It stops at the first failure in that order.
void run_in_order(size_t count, size_t threads, const std::function<std::string(size_t)>& make,
                  const std::function<void(size_t, const std::string&)>& use);

}  // namespace Mln
