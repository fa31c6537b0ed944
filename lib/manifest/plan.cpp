#include "manifest/plan.hpp"

#include <algorithm>
#include <utility>

#include "manifest/assets.hpp"
#include "manifest/builds.hpp"
#include "manifest/contents.hpp"
#include "manifest/deployment.hpp"
#include "manifest/faults.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

/// All that a manifest with faults can tell of its graphs.
GraphSource likely_source(const Entry& root) {
    const Entry* builds = root.find("build");
    const Entry* graph = builds && !builds->find("orchestration") ? builds->find("graph") : nullptr;
    const auto is_table = [](const Entry& entry) { return entry.kind == Entry::Kind::Table; };
    if (graph && std::ranges::none_of(graph->children, is_table))
        return graph->find("model") ? GraphSource::ModelFile : GraphSource::Package;
    return builds ? GraphSource::Both : GraphSource::Package;
}

GraphSource source_of(const Contents& contents) {
    const auto files = std::ranges::count_if(contents.graphs, [](const Build* each) { return !!each->plan.model; });
    if (files == 0) return GraphSource::Package;
    return files < std::ssize(contents.graphs) || !contents.orchestrations.empty() ? GraphSource::Both
                                                                                   : GraphSource::ModelFile;
}

void require_something_to_run(const PackageGraph& packages, const Contents& contents) {
    if (!contents.graphs.empty() || !contents.orchestrations.empty()) return;
    const Manifest* giver = &packages.root();
    while (const auto next = foreign_entrypoint(giver->root)) giver = &packages.at(*next);
    if (std::ranges::any_of(giver->builds, &Build::is_provider)) return;
    const auto& entrypoint = packages.root().entrypoint;
    throw Error(Diagnostic{fmt::format("package {} has no model", quote(giver->name())),
                           entrypoint ? entrypoint->location : giver->builds.back().plan.location,
                           {"its [build.graph] has neither exports nor a model file"}});
}

/// Leaves the graphs' hooks in `plan.hooks`, and moves the others to `plan.runtime_hooks`.
void sort_hooks(const PackageGraph& packages, Contents& contents, Plan& plan) {
    const GraphSource source = source_of(contents);
    const bool orchestrates = !contents.orchestrations.empty();
    const auto take = [&](const HookPlan& hook) {
        const auto [build, name] = find_export(packages, hook.function);
        const auto refuse = [&](const char* message, const char* advice) {
            throw Error(Diagnostic{message, hook.function.location, {advice}});
        };
        if (build->kind == BuildKind::Graph) {
            if (source == GraphSource::ModelFile)
                refuse("graph hooks are for a graph package, but the model is a file",
                       "remove them, and make the change before the model is exported");
            if (contents.graphs.empty() && !orchestrates) refuse("there is no graph for this hook", "remove it");
            plan.hooks.push_back(hook);
        } else {
            if (!orchestrates)
                refuse("an orchestration applies the hooks that run at run time, but the artifact has none",
                       "add a [build.orchestration]; or `hooks = []`, above the first header, drops those inherited");
            plan.runtime_hooks.push_back({hook.path, build->plan.name, {}, name});
            if (build->is_provider()) plan.runtime_hooks.back().provider = build->provider_label();
        }
        add_hook(packages, *build, contents);
    };
    Faults faults;
    for (const HookPlan& hook : std::exchange(plan.hooks, {})) faults.attempt([&] { take(hook); });
    faults.raise();
}

void plan_graphs(const PackageGraph& packages, const Contents& contents, const BuildPlanner& planner, Plan& plan) {
    for (const Manifest& package : packages.all())
        for (const Build& build : package.builds)
            if (build.kind == BuildKind::Graph) plan.packages.push_back(planner.plan(build));
    for (const Build* build : contents.graphs) {
        GraphPlan& graph = build == contents.graphs.front() ? plan.graph : plan.more_graphs.emplace_back();
        graph = planner.plan(*build);
        const auto chosen = std::ranges::find(contents.models, build, &Export::build);
        if (chosen != contents.models.end()) graph.exports = {chosen->name};
    }
}

void plan_application(const Contents& contents, const BuildPlanner& planner, Plan& plan) {
    for (const Build* build : contents.providers) plan.providers.push_back(planner.plan(*build));
    if (!contents.orchestrations.empty()) {
        plan.entry = EntryKind::Orchestration;
        plan.orchestration = planner.plan_orchestration(*contents.orchestrations.front(), contents.orchestrations);
    } else if (const auto& entry = contents.native_entry) {
        plan.entry = EntryKind::Native;
        plan.native_entry = entry->build->provider_label() + "." + entry->name.value;
    }
}

Plan read_plan(const Path& file, const Entry& root) {
    Plan plan;
    Faults faults;
    std::optional<Manifest> manifest;
    faults.attempt([&] { manifest = read_manifest(file, root, PackageRole::Root); });
    // So that one run reports the faults of both halves of the manifest.
    if (!manifest && !foreign_entrypoint(root))
        faults.attempt([&] { read_deployment(deployment_of(root), likely_source(root), plan); });
    faults.raise();

    plan.manifest = manifest.value().file;
    Lock lock(plan.manifest);
    const PackageGraph packages(std::move(manifest.value()), lock);
    plan.name = packages.root().name();
    plan.version = packages.root().version;
    std::optional<BuildPlanner> planner;
    Contents contents;
    faults.attempt([&] { planner.emplace(packages); });
    faults.attempt([&] { plan.assets = plan_assets(packages); });
    faults.attempt([&] {
        contents = contents_of(packages);
        read_deployment(deployment_of(packages, contents), source_of(contents), plan);
    });
    faults.raise();

    require_something_to_run(packages, contents);
    sort_hooks(packages, contents, plan);
    check_labels(contents);
    plan_graphs(packages, contents, planner.value(), plan);
    plan_application(contents, planner.value(), plan);
    lock.save();
    return plan;
}

}  // namespace

Plan load_plan(const Path& manifest_or_folder) {
    const Path manifest = find_manifest(manifest_or_folder);
    try {
        return read_plan(manifest, parse_toml(read_text(manifest), manifest.string()));
    } catch (const Error& error) {
        // A table's keys may be spread over the file, so the order of reading is not that of the lines.
        std::vector<Diagnostic> faults = error.diagnostics();
        std::ranges::sort(faults, {}, [](const Diagnostic& fault) {
            const Location at = fault.location.value_or(Location{});
            return std::tuple(at.file, at.line, at.column, fault.message);
        });
        throw Error(std::move(faults));
    }
}

Plan bare_plan(const Path& model) {
    return {.name = make_identifier(model.stem().string()), .graph = {.model = model}};
}

}  // namespace Mln
