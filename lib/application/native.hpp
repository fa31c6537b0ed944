// Builds a native provider, with the user's compiler.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

/// The bytes of its shared object for a Linux triple. It is compiled unless it is cached, and checked to have all
/// its `exports`. Throws Error.
std::string build_provider(const BuildPlan& provider, const std::string& triple);

/// Its two halves. Several providers may be compiled at once. Checking forks, so no other thread may be at work then.
std::string compile_provider(const BuildPlan& provider, const std::string& triple);
void check_provider(const BuildPlan& provider, const std::string& triple, const std::string& bytes);

}  // namespace Mln
