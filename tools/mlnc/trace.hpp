// One run's kernel calls in Chrome's trace format, which Perfetto reads too.
#pragma once

#include <functional>

#include "runtime/executor.hpp"
#include "state_files.hpp"

namespace Mln {

/// Traces a few runs, and writes the one whose time is their median. A call inside a loop appears for each pass.
void write_trace(const Path& file, Executor& executor, const StartingState& state, const Metadata::Entrypoint& entry,
                 const std::function<void()>& run_model, int runs);

}  // namespace Mln
