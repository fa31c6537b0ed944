// From the names of CPUs to the variants of a build.
#pragma once

#include "codegen/target.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// The targets for these CPUs, in whatever order they come, from the least capable to the most. With no CPU, the one
/// that find_target gives. Of two that have the same extensions one is left out, with a warning. Throws Error.
std::vector<Target> find_targets(const std::optional<std::string>& triple, std::span<const Located<std::string>> cpus,
                                 const std::function<void(const Diagnostic&)>& warn);

/// The one target that `--target` and `--cpu` name.
Target target_from_flags(const std::optional<std::string>& triple, std::span<const std::string> cpus);

}  // namespace Mln
