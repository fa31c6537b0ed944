// One synps.toml on its own: the package that it describes, before its dependencies are found.
#pragma once

#include "manifest/git.hpp"
#include "manifest/sections.hpp"
#include "manifest/variables.hpp"

namespace Mln {

/// One key of `[dependencies]`.
struct Dependency {
    Located<std::string> name;  ///< Made a C identifier.
    Path path;                  ///< Absolute; or with `git`, relative to the top of the repository.
    std::optional<GitSource> git;
};

struct Manifest {
    Path file;  ///< Absolute.
    Entry root;
    std::string version;
    GraphPlan graph;  ///< Without its variables, and the packages that it uses.
    std::vector<Variable> variables;
    std::vector<Dependency> dependencies;
    std::vector<Located<std::string>> uses;          ///< Each is among the dependencies.
    std::optional<Located<std::string>> entrypoint;  ///< This package or a dependency, perhaps with ":export".

    const std::string& name() const { return graph.name; }
};

/// The root, and what it leads to through `[entrypoint]`, must give a model. Another package may be only a library.
enum class Role { Root, Dependency };

/// Reads all but the sections of the deployment. `root` is the parsed `file`. Throws one Error for all faults.
Manifest read_manifest(const Path& file, const Entry& root, Role role);

GraphSource source_of(const Entry& root);
/// The dependency that `[entrypoint]` names, as a C identifier; none if the model is the package's own.
std::optional<std::string> foreign_entrypoint(const Entry& root);
/// Whether this can be `package.name`.
bool is_package_name(std::string_view name);

std::vector<Dependency> read_dependencies(const Entry& table);
/// Sets the compiler, the linker and the flags.
void read_toolchains(const Entry& table, GraphPlan& graph);

}  // namespace Mln
