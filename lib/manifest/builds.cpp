#include "manifest/builds.hpp"

#include <algorithm>

#include "manifest/faults.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

const Tools& tools_for(const Manifest& package, BuildKind kind, Language language) {
    const Toolchains& all = package.toolchains;
    if (kind == BuildKind::Native) return language == Language::C ? all.native_c : all.native;
    return kind == BuildKind::Graph ? all.graph : all.orchestration;
}

/// The two go into one program, where a name can have only one meaning.
void check_compatible(const BuildPlan& a, const BuildPlan& b, const Location& use) {
    const auto reject = [&](const std::string& clash, const char* advice) {
        const std::string subject = a.name == b.name ? "two builds of package " + quote(a.name)
                                                     : fmt::format("packages {} and {}", quote(a.name), quote(b.name));
        throw Error(Diagnostic{fmt::format("{} are compiled together, and {}", subject, clash), use, {advice}});
    };
    if (a.name != b.name && a.cpp_namespace && b.cpp_namespace && a.cpp_namespace->value == b.cpp_namespace->value)
        reject("both have the namespace " + a.cpp_namespace->value, "give each its own `namespace`");
    for (const std::string& first : a.defines)
        for (const std::string& second : b.defines)
            if (first != second && macro_of(first) == macro_of(second))
                reject("give different values to the macro " + macro_of(first), "rename one of the two macros");
}

/// What a build's users need to compile against it.
BuildPlan interface_of(const BuildPlan& build) {
    return {.name = build.name, .includes = build.includes, .defines = build.defines, .label = build.label};
}

void require_wasm(const Located<std::string>& triple) {
    if (triple.value.starts_with("wasm32-") || triple.value == "wasm32") return;
    throw Error(Diagnostic{"orchestration is compiled to WebAssembly, not for " + quote(triple.value),
                           triple.location,
                           {"remove it, or write \"wasm32-wasi\"; the artifact's own triple goes under [target]"}});
}

}  // namespace

BuildPlanner::BuildPlanner(const PackageGraph& packages) : packages_(packages), variables_(define_variables(packages)) {
    for (const Manifest& package : packages.all())
        for (const Build& build : package.builds) {
            for (const Located<std::string>& use : build.uses) check_use(build, use);
            used_by(build);
        }
}

BuildPlan BuildPlanner::plan(const Build& build) const {
    BuildPlan plan = alone(build, build.kind);
    for (const Build* each : used_by(build)) plan.used.push_back(as_used(*each, build.kind));
    if (build.kind == BuildKind::Native) plan.label = build.provider_label();
    return plan;
}

OrchestrationPlan BuildPlanner::plan_orchestration(const Build& build, std::span<const Build* const> nested) const {
    Builds used = used_by(build);
    for (const Build* each : nested)
        if (each != &build) add_used(build, *each, each->plan.location.value_or(Location{}), used);
    OrchestrationPlan plan{alone(build, BuildKind::Orchestration), alone(build, BuildKind::Graph)};
    if (plan.wasm.triple) require_wasm(*plan.wasm.triple);
    // Those of an orchestration are for WebAssembly.
    plan.host.libraries.clear();
    for (const Build* each : used) {
        const bool is_graph = each->kind == BuildKind::Graph;
        const BuildPlan wasm = as_used(*each, BuildKind::Orchestration);
        plan.wasm.used.push_back(is_graph ? interface_of(wasm) : wasm);
        BuildPlan& host = plan.host.used.emplace_back(as_used(*each, BuildKind::Graph));
        if (!is_graph) host.libraries.clear();
    }
    return plan;
}

BuildPlan BuildPlanner::alone(const Build& build, BuildKind kind) const {
    BuildPlan plan = build.plan;
    const Manifest& package = packages_.at(plan.name);
    Tools tools = tools_for(package, kind, plan.language);
    // The root knows the machine that builds, so it has the last word.
    if (&package != &packages_.root()) tools = laid_over(tools_for(packages_.root(), kind, plan.language), tools);
    plan.compiler = std::move(tools.compiler);
    plan.linker = std::move(tools.linker);
    plan.triple = std::move(tools.triple);
    plan.flags = std::move(tools.flags);
    const std::vector<std::string>& variables = variables_.at(plan.name);
    plan.defines.insert(plan.defines.end(), variables.begin(), variables.end());
    return plan;
}

BuildPlan BuildPlanner::as_used(const Build& build, BuildKind kind) const {
    BuildPlan plan = alone(build, kind);
    for (const Build* each : used_by(build)) plan.used.push_back(interface_of(alone(*each, kind)));
    return plan;
}

/// Those of the package's builds whose code `user` gets: its own kind's, and for an orchestration the graphs' too.
BuildPlanner::Builds BuildPlanner::builds_for(const Build& user, const Manifest& package) const {
    Builds builds;
    if (user.plan.model) return builds;
    const bool orchestrates = user.kind == BuildKind::Orchestration;
    for (const Build& each : package.builds)
        if (each.has_code() && (each.kind == user.kind || (orchestrates && each.kind == BuildKind::Graph)))
            builds.push_back(&each);
    if (const auto borrowed = foreign_entrypoint(package.root); borrowed && orchestrates)
        std::ranges::copy(builds_for(user, packages_.at(*borrowed)), std::back_inserter(builds));
    return builds;
}

void BuildPlanner::check_use(const Build& user, const Located<std::string>& use) const {
    const Manifest& package = packages_.at(use.value);
    const auto has = [&](auto test) { return std::ranges::any_of(package.builds, test); };
    if (!builds_for(user, package).empty() || package.root.find("assets")) return;
    if (has(std::mem_fn(&Build::is_provider))) return;
    const auto may_be_model = [](const Build& build) { return build.plan.model || !build.plan.exports.empty(); };
    if (user.kind != BuildKind::Graph && (has(may_be_model) || foreign_entrypoint(package.root))) return;
    const char* lack = user.plan.model                  ? "provider, which is all that a model file can use"
                       : user.kind == BuildKind::Native ? "native build or model to use"
                                                        : "sources or includes to use";
    throw Error(Diagnostic{fmt::format("package {} has no {}", quote(use.value), lack),
                           use.location,
                           {"leave it out of `uses`; a provider is a [build.native] with exports"}});
}

/// Adds a build, with all that it uses.
void BuildPlanner::add_used(const Build& user, const Build& added, const Location& use, Builds& used) const {
    Builds all = used_by(added);
    all.insert(all.begin(), &added);
    for (const Build* each : all) {
        if (each == &user) continue;
        // It moves to the end, behind all that use it, which is where a linker needs its libraries.
        std::erase(used, each);
        const BuildPlan plan = alone(*each, user.kind);
        check_compatible(alone(user, user.kind), plan, use);
        for (const Build* earlier : used) check_compatible(alone(*earlier, user.kind), plan, use);
        used.push_back(each);
    }
}

BuildPlanner::Builds BuildPlanner::used_by(const Build& build) const {
    if (const auto known = used_.find(&build); known != used_.end()) return known->second;
    Builds used;
    for (const auto& [name, location] : build.uses)
        for (const Build* each : builds_for(build, packages_.at(name))) add_used(build, *each, location, used);
    return used_[&build] = used;
}

}  // namespace Mln
