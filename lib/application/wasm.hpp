// Compiles an orchestration's sources to WebAssembly, with clang.
#pragma once

#include <string>

#include "manifest/plan.hpp"

namespace Mln {

/// The module, with the plan's runtime hooks in it. Its bytes do not depend on where the sources lie. Throws Error.
std::string compile_wasm(const Plan& plan);

/// The error for an orchestration that marks no class.
[[noreturn]] void lacks_entrypoint(const BuildPlan& package);

}  // namespace Mln
