// The part of `run` that gives an application bytes, and shows its answer as it comes.
#pragma once

#include <mln/runtime/session.hpp>

#include "calls.hpp"

namespace Mln {

/// Whether the command means an application or a provider's function, and not a graph with arrays.
bool takes_bytes(const Runtime::Model& model, const RunOptions& options);

/// Makes the call, writes any files, and returns what is left to print.
std::string invoke(Runtime::Session& session, const RunOptions& options);

}  // namespace Mln
