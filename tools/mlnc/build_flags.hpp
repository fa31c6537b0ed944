// The flags of `mlnc build` that other commands take too.
#pragma once

#include "command_line.hpp"
#include "driver/build.hpp"

namespace Mln {

/// `--target`, `--cpu` and `--cuda`.
void add_target_options(CLI::App& command, std::optional<std::string>& triple, std::vector<std::string>& cpus,
                        std::optional<std::string>& cuda);

/// The flags that replace parts of the manifest, which `inspect` takes too.
void add_manifest_options(CLI::App& command, BuildOptions& options);

/// The input, and all the flags that say how it is compiled.
void add_build_options(CLI::App& command, BuildOptions& options);

}  // namespace Mln
