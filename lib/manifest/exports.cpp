// Names of the form "package:export".
#include <algorithm>

#include "manifest/contents.hpp"
#include "manifest/plan.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

[[noreturn]] void lacks(std::string message, const Location& location, const std::string& wanted,
                        const std::vector<std::string>& known, std::string advice) {
    std::vector<std::string> notes = suggest(wanted, known);
    notes.push_back(std::move(advice));
    throw Error(Diagnostic{std::move(message), location.line > 0 ? std::optional(location) : std::nullopt, notes});
}

/// An export, and the position of its build.
struct Match {
    size_t build;
    std::string name;
};

/// "label.export" picks one build's. A plain name means the unlabelled build's, or else the only one that there is.
Match match_in(std::span<const BuildPlan> builds, const Located<std::string>& name) {
    const size_t colon = name.value.find(':');
    if (colon == std::string::npos)
        lacks(quote(name.value) + " does not name an export", name.location, "", {}, "write \"package:export\"");
    const std::string& package = find_package(builds, {name.value.substr(0, colon), name.location}).name;
    const std::string wanted = name.value.substr(colon + 1);
    std::vector<std::string> known;
    std::vector<Match> matches;
    for (size_t i = 0; i < builds.size(); ++i) {
        if (builds[i].name != package) continue;
        for (const auto& [each, location] : builds[i].exports) {
            known.push_back(each);
            if (each == wanted || builds[i].label + "." + each == wanted) matches.push_back({i, each});
        }
    }
    if (matches.empty())
        lacks(fmt::format("package {} does not export {}", quote(package), quote(wanted)), name.location, wanted, known,
              fmt::format("its manifest has exports = [{}]", join_as(known, quote)));
    const auto is_labelled = [&](const Match& match) { return !builds[match.build].label.empty(); };
    if (!std::ranges::all_of(matches, is_labelled)) std::erase_if(matches, is_labelled);
    if (matches.front().build == matches.back().build) return matches.front();
    lacks(fmt::format("several builds of package {} export {}", quote(package), quote(wanted)), name.location, "", {},
          fmt::format("give the build a label if it has none, and write \"{}:LABEL.{}\"", package, wanted));
}

}  // namespace

const GraphPlan& find_package(std::span<const GraphPlan> packages, const Located<std::string>& name) {
    const auto found = std::ranges::find(packages, make_identifier(name.value), &GraphPlan::name);
    if (found != packages.end()) return *found;
    std::vector<std::string> known;
    for (const GraphPlan& package : packages)
        if (std::ranges::count(known, package.name) == 0) known.push_back(package.name);
    lacks("there is no package " + quote(name.value), name.location, name.value, known,
          known.empty() ? "a model file needs a manifest for that, with the package under [dependencies]"
                        : "the packages are " + join(known) + "; add others under [dependencies]");
}

ExportPlan find_export(const Plan& plan, const Located<std::string>& name) {
    Match match = match_in(plan.packages, name);
    return {&plan.packages[match.build], std::move(match.name)};
}

Export find_export(const PackageGraph& packages, const Located<std::string>& name) {
    std::vector<const Build*> builds;
    std::vector<BuildPlan> plans;
    for (const Manifest& package : packages.all())
        for (const Build& build : package.builds) {
            builds.push_back(&build);
            plans.push_back(build.plan);
        }
    Match match = match_in(plans, name);
    return {builds[match.build], {std::move(match.name), name.location}};
}

}  // namespace Mln
