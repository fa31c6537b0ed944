// Builds a native provider, with the user's compiler.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

/// The bytes of its shared object for a Linux triple. It is compiled unless it is cached, and checked to have all
/// its `exports`. Throws Error.
std::string build_provider(const BuildPlan& provider, const std::string& triple);

}  // namespace Mln
