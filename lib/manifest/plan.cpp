#include "manifest/plan.hpp"

#include <algorithm>

#include "manifest/dependencies.hpp"
#include "manifest/deployment.hpp"
#include "manifest/faults.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// The packages from the root to the one that has the model, each the entrypoint of the one before.
std::vector<const Manifest*> way_to_model(const PackageGraph& packages) {
    std::vector<const Manifest*> way{&packages.root()};
    while (const auto next = foreign_entrypoint(way.back()->root)) way.push_back(&packages.at(*next));
    return way;
}

/// The root may choose among the exports, and so may each package on the way. The first choice holds.
GraphPlan model_of(const Plan& plan, std::span<const Manifest* const> way) {
    GraphPlan model = find_package(plan.packages, {way.back()->name(), {}});
    for (const Manifest* package : way) {
        const auto& entrypoint = package->entrypoint;
        if (!entrypoint || entrypoint->value.find(':') == std::string::npos) continue;
        const ExportPlan chosen = find_export(plan, *entrypoint);
        model = *chosen.package;
        model.exports = {{chosen.name, entrypoint->location}};
        break;
    }
    if (model.model || !model.exports.empty()) return model;
    throw Error(Diagnostic{fmt::format("package {} has no model", quote(model.name)),
                           way.front()->entrypoint.value().location,
                           {"its [build.graph] has neither exports nor a model file"}});
}

Plan read_plan(const Path& file, const Entry& root) {
    Plan plan;
    Faults faults;
    std::optional<Manifest> manifest;
    faults.attempt([&] { manifest = read_manifest(file, root, Role::Root); });
    // So that one run reports the faults of both halves of the manifest.
    if (!manifest && !foreign_entrypoint(root))
        faults.attempt([&] { read_deployment(deployment_of(root), source_of(root), plan); });
    faults.raise();

    plan.manifest = manifest.value().file;
    Lock lock(plan.manifest);
    const PackageGraph packages(std::move(manifest.value()), lock);
    plan.name = packages.root().name();
    plan.version = packages.root().version;
    const std::vector<const Manifest*> way = way_to_model(packages);
    Entry deployment;
    for (size_t i = way.size(); i-- > 0;) deployment = deployment_of(way[i]->root, deployment);
    faults.attempt([&] { plan.packages = plan_builds(packages); });
    faults.attempt([&] { read_deployment(deployment, source_of(way.back()->root), plan); });
    faults.raise();

    faults.attempt([&] { plan.graph = model_of(plan, way); });
    for (const HookPlan& hook : plan.hooks) faults.attempt([&] { find_export(plan, hook.function); });
    faults.raise();
    lock.save();
    return plan;
}

}  // namespace

Plan load_plan(const Path& manifest_or_folder) {
    const Path manifest = find_manifest(manifest_or_folder);
    try {
        return read_plan(manifest, parse_toml(read_file(manifest), manifest.string()));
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
