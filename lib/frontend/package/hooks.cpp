#include "frontend/package/hooks.hpp"

#include <algorithm>
#include <map>

#include "frontend/package/compile.hpp"
#include "manifest/faults.hpp"
#include "manifest/path_pattern.hpp"
#include "support/lexer.hpp"

namespace Mln {

using Names = std::vector<std::string>;

Names prepare_hooks(const Plan& plan, const GraphPlan& model) {
    std::map<std::pair<std::string, std::string>, std::string> libraries{{{model.name, model.label}, ""}};
    Names words;
    for (const HookPlan& hook : plan.hooks) {
        const auto [package, name] = find_export(plan, hook.function);
        const auto [library, is_new] = libraries.try_emplace({package->name, package->label});
        if (is_new) library->second = compile_package(*package, PackageProduct::Library);
        words.insert(words.end(), {hook.path.value, package->name + ":" + name, library->second});
    }
    return words;
}

void check_hooks(std::span<const HookPlan> hooks, const Names& points, const Names& paths) {
    Faults faults;
    for (const HookPlan& hook : hooks) {
        const auto& [pattern, location] = hook.path;
        const auto matched = [&hook](const std::string& path) { return matches_path(hook.path.value, path); };
        if (std::ranges::any_of(points, matched)) continue;
        Names notes = near_path_notes(pattern, points);
        const auto unhooked = std::ranges::find_if(paths, matched);
        if (unhooked == paths.end()) {
            faults.add({fmt::format("hook {} matches no module", quote(pattern)), location, notes});
            continue;
        }
        notes.insert(notes.begin(), fmt::format("{} is a weight, is not called through modules.forward, or does not "
                                                "return one tensor; a module can call apply(output, inputs) itself",
                                                *unhooked));
        faults.add({fmt::format("hook {} is never applied", quote(pattern)), location, notes});
    }
    faults.raise();
}

}  // namespace Mln
