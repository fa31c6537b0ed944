// Running code that may crash in a copy of this process.
#pragma once

#include <functional>
#include <string_view>

namespace Mln {

/// Gives the child's status as `waitpid` does. The child ends with `work`, and never unwinds into its copy of the
/// caller's frames, whose objects own the parent's files. Throws Error, with the purpose, if it cannot start.
int run_forked(std::string_view purpose, const std::function<void()>& work);

}  // namespace Mln
