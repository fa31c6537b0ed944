// What a synps.toml asks for, checked, with variables expanded and paths resolved against its folder.
#pragma once

#include <variant>

#include "manifest/calibration.hpp"
#include "manifest/policy.hpp"
#include "support/files.hpp"
#include "support/ranges.hpp"

namespace Mln {

/// A build's `toolchain`. Only a native build may be in C.
enum class Language { Cpp, C };

/// One table under a package's `[build]`, with its tools and flags from `[toolchain]`.
struct BuildPlan {
    std::string name;                                   ///< The package's, made a C identifier.
    std::optional<Path> model;                          ///< A model file. With one, the rest is empty.
    std::vector<Path> sources;                          ///< Each exists.
    std::vector<Path> includes;                         ///< Each exists.
    std::vector<std::string> defines;                   ///< NAME or NAME=VALUE. Those of variables too.
    std::vector<std::string> libraries;                 ///< A name as for -l, or an absolute path.
    std::vector<Located<std::string>> exports;          ///< What the sources name in PUBLISH.
    std::optional<Located<std::string>> cpp_namespace;  ///< `namespace`.
    std::optional<Located<std::string>> compiler;       ///< A program on PATH, or an absolute path.
    std::optional<Located<std::string>> linker;         ///< Likewise.
    std::vector<std::string> flags;
    std::vector<BuildPlan> used;  ///< All that `uses` leads to, each once, and before those that it uses itself.
    /// As in `[build.native.LABEL]`; a C identifier. A provider without one has its package's name here.
    std::string label;
    Language language = Language::Cpp;
    std::optional<Located<std::string>> triple;  ///< What the compiler is said to compile for.
    std::optional<Location> location;            ///< Of the table.
};

using GraphPlan = BuildPlan;

/// `[build.orchestration]`. An artifact has one, in which those of other packages are nested.
struct OrchestrationPlan {
    /// With the tools for WebAssembly. Of a used graph build, `used` has only the includes and defines.
    BuildPlan wasm;
    /// The same sources with a graph's tools, to trace the modules that the orchestration owns.
    GraphPlan host;
};

/// One key of `[assets]`. Without `path` or `hub`, the file lies with the model's weights.
struct AssetPlan {
    Located<std::string> name;  ///< A relative path without "." or "..".
    std::optional<Path> path;   ///< A file that exists. A folder gives an asset for each file in it.
    std::optional<std::string> hub;
    std::string file;       ///< Within the repository, or the weights' folder.
    bool optional = false;  ///< It is left out if there is no such file.
};

/// One `[[hooks]]` whose function is an export of an orchestration or of a provider.
struct RuntimeHookPlan {
    Located<std::string> path;  ///< `*` stands for one segment.
    std::string package;
    std::optional<std::string> provider;  ///< Its label. Without one, the function is compiled into the orchestration.
    Located<std::string> function;        ///< The export's own name.
};

/// What `[entrypoint]` comes to.
enum class EntryKind { Graph, Native, Orchestration };

/// One `[[hooks]]` whose function is an export of a graph build.
struct HookPlan {
    Located<std::string> path;      ///< `*` stands for one segment.
    Located<std::string> function;  ///< "package:export".
};

/// `[weights]`: files or a hub repository, or neither for a model without weights.
struct WeightsPlan {
    std::vector<Located<Path>> paths;  ///< From `path` or `paths`. They may not exist.
    std::optional<Located<std::string>> hub;
};

/// `N` has min == max. Where only a max is given, min is multiple_of. Both ends are multiples of multiple_of.
struct DimensionPlan {
    Dimension dimension;               ///< For a model file its name is any text, as the file spells it.
    std::optional<Location> location;  ///< None if it comes from the command line.
    std::vector<int64_t> hot;          ///< The sizes that get code of their own. Each is in range, and is listed once.
};

/// A number, or the name of a dimension.
using ExtentPlan = std::variant<int64_t, std::string>;

/// `[inputs."x"]`, `--shape` and `--value`.
struct InputPlan {
    std::string name;
    std::optional<std::vector<ExtentPlan>> shape;
    /// What the input is frozen to, in row-major order. It stays text until the input's type is known.
    std::optional<std::vector<std::string>> value;
    std::optional<Location> location;  ///< None if it comes from the command line.
};

/// `[state] input = "output"`.
struct StatePlan {
    Located<std::string> input, output;
};

/// `[target]`. What is not given means this machine.
struct TargetPlan {
    std::optional<Located<std::string>> triple;
    std::vector<Located<std::string>> cpus;
    std::optional<Located<std::string>> cuda;  ///< Without it, sm_80.
};

/// `[budget]`: the most that a build may need.
struct BudgetPlan {
    std::optional<Located<int64_t>> memory;      ///< Bytes.
    std::optional<Located<int64_t>> size;        ///< Bytes.
    std::optional<Located<int64_t>> operations;  ///< In one call.
};

/// Where kernels' steps are looked up before the strategy chooses them.
struct TuningPlan {
    std::optional<Located<Path>> tuned;         ///< `[passes] tuned`. It may not exist.
    std::optional<Located<std::string>> cache;  ///< `[passes] cache`, the URL of an HTTP cache.
};

struct Plan {
    Path manifest;     ///< Absolute, as are the other paths. Empty for a bare model.
    std::string name;  ///< `package.name`, made a C identifier.
    std::string version;
    GraphPlan graph;                  ///< The first, if there is any. The model is the first module in its exports.
    std::vector<GraphPlan> packages;  ///< The graph builds of the manifest, and of all that it depends on.
    std::vector<HookPlan> hooks;      ///< In the order in which they run.
    WeightsPlan weights;
    std::vector<PolicyRule> policies;
    std::vector<DimensionPlan> dimensions;
    std::vector<InputPlan> inputs;
    std::vector<StatePlan> state;
    TargetPlan target;
    std::vector<Located<std::string>> disabled_passes;
    CalibrationPlan calibration;

    std::vector<GraphPlan> more_graphs;  ///< Of these and `graph`, at most one has no label.
    EntryKind entry = EntryKind::Graph;
    std::string native_entry;  ///< For EntryKind::Native, as in "tokenizer.forward".
    std::optional<OrchestrationPlan> orchestration;
    std::vector<BuildPlan> providers;            ///< No two have the same label.
    std::vector<AssetPlan> assets;               ///< In the order of their names.
    std::vector<RuntimeHookPlan> runtime_hooks;  ///< In the order in which they run.
    BudgetPlan budget;
    TuningPlan tuning;

    Path folder() const { return manifest.parent_path(); }
    /// The modules that an orchestration owns do not count, as only its code tells of them.
    bool has_graph() const { return graph.model || !graph.exports.empty(); }
};

/// Reads a manifest, or the synps.toml in a folder. Throws one Error with all its faults.
Plan load_plan(const Path& manifest_or_folder);

/// The plan for a model file that has no manifest.
Plan bare_plan(const Path& model);

/// Points into the plan.
struct ExportPlan {
    const GraphPlan* package = nullptr;
    std::string name;
};

/// These throw Error, at the name's place, if there is no such thing. An export is named "package:export".
const GraphPlan& find_package(std::span<const GraphPlan> packages, const Located<std::string>& name);
ExportPlan find_export(const Plan& plan, const Located<std::string>& name);

/// Applies `--dim` NAME=N, NAME=MIN..MAX or NAME=..MAX. A range keeps the manifest's multiple_of. Throws Error.
void set_dimension(Plan& plan, std::string_view flag);
/// Applies `--hot` NAME=N,N,... in place of the manifest's hot sizes of that dimension. Throws Error.
void set_hot_sizes(Plan& plan, std::string_view flag);
/// Applies `--shape` INPUT=1x3xHxW or INPUT=[1,3,H,W]. The plan's dimensions tell which x belong to a name.
void set_shape(Plan& plan, std::string_view flag);
/// Applies `--value` INPUT=16000 or INPUT=[1,2,3].
void set_value(Plan& plan, std::string_view flag);

}  // namespace Mln
