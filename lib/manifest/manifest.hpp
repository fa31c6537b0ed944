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

enum class BuildKind { Graph, Orchestration, Native };

/// One table under `[build]`.
struct Build {
    BuildKind kind = BuildKind::Graph;
    BuildPlan plan;                          ///< Without its variables, its tools, and the builds that it uses.
    std::vector<Located<std::string>> uses;  ///< Each is among the dependencies.
    bool lists_uses = false;                 ///< If not, the build that a call starts at gets a default.

    bool has_code() const { return !plan.sources.empty() || !plan.includes.empty(); }
    /// A native build without exports is a library for other native builds.
    bool is_provider() const { return kind == BuildKind::Native && !plan.exports.empty(); }
    /// Whether a call can start at this provider.
    bool has_forward() const;
    /// What the functions of a provider are called by.
    const std::string& provider_label() const { return plan.label.empty() ? plan.name : plan.label; }
};

/// What `[toolchain]` comes to for one kind of build.
struct Tools {
    std::optional<Located<std::string>> compiler, linker, triple;
    std::vector<std::string> flags;
};

/// `own` replaces the programs of `base`, but its flags come after that one's.
Tools laid_over(const Tools& own, Tools base);

struct Toolchains {
    Tools graph, orchestration, native, native_c;
};

struct Manifest {
    Path file;  ///< Absolute.
    Entry root;
    std::string package;  ///< Its name, made a C identifier.
    std::string version;
    /// The first is the unlabelled graph build, which may be empty. In each kind, the unlabelled one comes first.
    std::vector<Build> builds;
    Toolchains toolchains;
    std::vector<PackageVariable> variables;
    std::vector<Dependency> dependencies;
    std::optional<Located<std::string>> entrypoint;  ///< This package or a dependency, perhaps with ":export".

    const std::string& name() const { return package; }
};

/// The root, and what it leads to through `[entrypoint]`, must give something to run. Another package may be only a
/// library.
enum class PackageRole { Root, Dependency };

/// Reads all but the assets and the sections of the deployment. `root` is the parsed `file`. Throws one Error for all
/// faults.
Manifest read_manifest(const Path& file, const Entry& root, PackageRole role);

/// The dependency that `[entrypoint]` names, as a C identifier; none if the model is the package's own.
std::optional<std::string> foreign_entrypoint(const Entry& root);
/// Whether the package's manifest names an export of this name as a hook or as a codec.
bool is_hook_or_codec(const Manifest& package, const std::string& name);
/// Whether this can be `package.name`.
bool is_package_name(std::string_view name);
/// As they are written. They are taken from the tree, since the sections may come in any order.
std::vector<std::string> dependency_names(const Entry& root);

std::vector<Dependency> read_dependencies(const Entry& table);
/// `root` must have a `[build]`.
std::vector<Build> read_builds(const Entry& root, PackageRole role);
/// `root` must have a `[toolchain]`.
Toolchains read_toolchains(const Entry& root);

}  // namespace Mln
