// What a synps.toml asks for, checked, with variables expanded and paths resolved against its folder.
#pragma once

#include "manifest/policy.hpp"
#include "support/files.hpp"
#include "support/ranges.hpp"

namespace Mln {

/// `[build.graph]`, with its compiler and flags from `[toolchain.cpp]` and `[toolchain.cpp.graph]`.
struct GraphPlan {
    std::vector<Path> sources;                     ///< At least one. Each exists.
    std::vector<Path> includes;                    ///< Each exists.
    std::vector<std::string> defines;              ///< NAME or NAME=VALUE.
    std::vector<std::string> libraries;            ///< A name as for -l, or an absolute path.
    std::vector<Located<std::string>> exports;     ///< At least one.
    std::optional<Located<std::string>> compiler;  ///< A program on PATH, or an absolute path.
    std::vector<std::string> flags;
};

/// `[weights]`: files or a hub repository, or neither for a model without weights.
struct WeightsPlan {
    std::vector<Located<Path>> paths;  ///< From `path` or `paths`. They may not exist.
    std::optional<Located<std::string>> hub;
};

/// `N` has min == max. Where only a max is given, min is multiple_of. Both ends are multiples of multiple_of.
struct DimensionPlan {
    Dimension dimension;
    std::optional<Location> location;  ///< None if it comes from the command line.
};

/// `[target]`. What is not given means this machine.
struct TargetPlan {
    std::optional<Located<std::string>> triple;
    std::vector<Located<std::string>> cpus;
};

struct Plan {
    Path manifest;     ///< Absolute, as are the other paths.
    std::string name;  ///< `package.name`, made a C identifier.
    std::string version;
    GraphPlan graph;
    WeightsPlan weights;
    std::vector<PolicyRule> policies;
    std::vector<DimensionPlan> dimensions;
    TargetPlan target;
    std::vector<Located<std::string>> disabled_passes;

    Path folder() const { return manifest.parent_path(); }
};

/// Reads a manifest, or the synps.toml in a folder. Throws one Error with all its faults.
Plan load_plan(const Path& manifest_or_folder);

/// Applies `--dim` NAME=N, NAME=MIN..MAX or NAME=..MAX. A range keeps the manifest's multiple_of. Throws Error.
void set_dimension(Plan& plan, std::string_view flag);

}  // namespace Mln
