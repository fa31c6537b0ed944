// The command lines that build a native provider.
#pragma once

#include "frontend/package/toolchain.hpp"

namespace Mln {

/// What comes before a triple's first dash, in LLVM's spelling.
std::string architecture_of(const std::string& triple);

bool is_foreign(const std::string& triple);

/// They make the same bytes in any folder. Throws Error if there is no compiler for the triple.
Commands native_commands(const BuildPlan& provider, const std::string& triple);

}  // namespace Mln
