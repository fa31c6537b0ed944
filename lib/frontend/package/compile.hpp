// Builds a package's sources into a program, with the user's compiler.
#pragma once

#include "manifest/plan.hpp"
#include "support/process.hpp"

namespace Mln {

/// The program's path in the cache. Throws Error.
Path compile_package(const Plan& plan);

/// Throws an Error that reads `package "NAME" <what>`, with all that the process printed.
[[noreturn]] void blame_package(const Plan& plan, std::string_view what, const ProcessResult& process,
                                std::vector<std::string> notes = {});

/// Copies what a process printed to standard error, as standard output is for results.
void pass_on_output(const ProcessResult& process);

}  // namespace Mln
