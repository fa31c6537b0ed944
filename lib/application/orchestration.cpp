#include "application/orchestration.hpp"

#include <mln/c/request.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "application/translate.hpp"
#include "application/wasm.hpp"
#include "codegen/target.hpp"
#include "manifest/faults.hpp"
#include "manifest/path_pattern.hpp"
#include "runtime/orchestrator.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;
/// By the letters of request.h.
using Records = std::map<char, Names>;

/// Constructors that pass these are at fault, and the build must not hang on them.
constexpr size_t constructors_memory = size_t{2} << 30;
constexpr std::chrono::seconds constructors_time{60};

Records describe(const BuildPlan& package, std::string_view library) {
    Interrupt interrupt;
    interrupt.begin(constructors_time);
    std::istringstream text;
    try {
        text.str(std::string(describe_sandboxed(SandboxCode(library), constructors_memory, interrupt).text()));
    } catch (const Fault& fault) {
        throw Error(Diagnostic{fmt::format("the orchestration of package {} fails in its constructors: {}",
                                           quote(package.name), fault.diagnostics().front().message),
                               package.location});
    }
    Records records;
    for (std::string record; std::getline(text, record, '\0');)
        if (!record.empty()) records[record.front()].push_back(record.substr(1));
    return records;
}

void check_entrypoints(const BuildPlan& package, Names classes) {
    if (classes.empty()) lacks_entrypoint(package);
    if (classes.size() == 1) return;
    std::ranges::sort(classes);
    throw Error(Diagnostic{fmt::format("the orchestration of package {} has more than one ENTRYPOINT: {}",
                                       quote(package.name), join(classes)),
                           package.location,
                           {"keep one, and nest the others in it with orchestrations.insert<T>(name)"}});
}

void check_published(const std::string& package, const Located<std::string>& name, const Names& hooks) {
    Names own;
    for (const std::string& hook : hooks)
        if (hook.starts_with(package + ':')) own.push_back(hook.substr(package.size() + 1));
    if (std::ranges::count(own, name.value) != 0) return;
    Names notes = suggest(name.value, own);
    if (notes.empty())
        notes.push_back(
            fmt::format("add PUBLISH({}, f) to one of its sources, for a function "
                        "`Mln::Buffer f(Mln::Runtime::Session&, Mln::Buffer)`",
                        name.value));
    throw Error(Diagnostic{
        fmt::format("the orchestration of package {} does not publish a hook {}", quote(package), quote(name.value)),
        name.location, notes});
}

/// Two hooks of one name would leave it to the linker which of them runs.
void check_distinct(const BuildPlan& package, Names hooks) {
    std::ranges::sort(hooks);
    if (const auto twice = std::ranges::adjacent_find(hooks); twice != hooks.end())
        throw Error(Diagnostic{fmt::format("the hook {} is published twice", quote(*twice)), package.location});
}

}  // namespace

BuiltOrchestration build_orchestration(const Plan& plan) {
    const BuildPlan& package = plan.orchestration->wasm;
    BuiltOrchestration built{.wasm = compile_wasm(plan)};
    built.host_library = translate_wasm(built.wasm, find_target().triple);
    Records records = describe(package, built.host_library);
    check_entrypoints(package, records[MLN_RECORD_ENTRYPOINT]);
    const Names& hooks = records[MLN_RECORD_HOOK];
    check_distinct(package, hooks);
    for (const Located<std::string>& name : package.exports) check_published(package.name, name, hooks);
    for (const RuntimeHookPlan& hook : plan.runtime_hooks)
        if (!hook.provider) check_published(hook.package, hook.function, hooks);
    built.tree = {records[MLN_RECORD_ORCHESTRATION], records[MLN_RECORD_MODULE], records[MLN_RECORD_POINT]};
    return built;
}

void check_runtime_hooks(const Plan& plan, const OrchestrationTree& tree, std::span<const std::string> callables) {
    Names paths = tree.orchestrations;
    paths.insert(paths.end(), tree.points.begin(), tree.points.end());
    paths.insert(paths.end(), callables.begin(), callables.end());
    Faults faults;
    for (const RuntimeHookPlan& hook : plan.runtime_hooks) {
        const auto matched = [&](const std::string& path) { return matches_path(hook.path.value, path); };
        if (std::ranges::any_of(paths, matched)) continue;
        Names notes = near_path_notes(hook.path.value, paths);
        notes.emplace_back(
            "a runtime hook applies to an orchestration, one of its points, a graph's logical name or "
            "a provider's function");
        faults.add({fmt::format("hook {} matches no path", quote(hook.path.value)), hook.path.location, notes});
    }
    faults.raise();
}

}  // namespace Mln
