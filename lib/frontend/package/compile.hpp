// Builds a package's sources, with the user's compiler.
#pragma once

#include "frontend/package/toolchain.hpp"
#include "support/process.hpp"

namespace Mln {

/// The product's path in the cache. Throws Error.
Path compile_package(const GraphPlan& package, PackageProduct product);
Path compile_package(const BuildPlan& package, const Commands& commands);

/// Throws an Error that reads `package "NAME" <what>`, with all that the process printed.
[[noreturn]] void blame_package(const GraphPlan& package, std::string_view what, const ProcessResult& process,
                                std::vector<std::string> notes = {}, const std::optional<Location>& location = {});

/// Copies what a process printed to standard error, as standard output is for results.
void pass_on_output(const ProcessResult& process);

}  // namespace Mln
