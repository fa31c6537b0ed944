// How mlnc gets at the modules that an orchestration owns, when it compiles the orchestration natively to trace them.
#pragma once

#include <string_view>

namespace Mln::Sdk {

class Module;

/// Gives the module at a path such as "application.encoder", or null.
using ModuleFinder = Module* (*)(std::string_view path);

}  // namespace Mln::Sdk
