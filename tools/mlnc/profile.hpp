// Where the time of a call goes, measured through the code's trace callback.
#pragma once

#include <functional>

#include "runtime/executor.hpp"
#include "state_files.hpp"

namespace Mln {

/// Times are medians over the runs, so that a pause in one of them does not show. A call inside a loop counts all its
/// passes.
struct CallProfile {
    const Metadata::Call* call;
    double milliseconds;
    double share;  ///< Of all calls' time, from 0 to 1.
    double float_operations;

    double gflops() const { return milliseconds > 0 ? float_operations / milliseconds / 1e6 : 0; }
};

/// Takes at least one value.
double median_of(std::vector<double> values);

/// One result for each of the entrypoint's calls, in their order.
std::vector<CallProfile> profile_calls(Executor& executor, const StartingState& state,
                                       const Metadata::Entrypoint& entry, const std::function<void()>& run_model,
                                       int runs);

}  // namespace Mln
