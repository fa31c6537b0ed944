#include "frontend/package/package.hpp"

#include <algorithm>

#include "frontend/package/hooks.hpp"
#include "frontend/package/program.hpp"
#include "graph/text.hpp"
#include "manifest/faults.hpp"
#include "ops/operators.hpp"
#include "sdk/checkpoint_protocol.hpp"
#include "sdk/protocol.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;

/// Those of a model file beside it may have any name, and may be empty.
bool suits_package(const Dimension& dimension) {
    return is_identifier(dimension.name) && dimension.min > 0;
}

void find_unknown_dimensions(const Plan& plan, const Names& used, Faults& faults) {
    for (const auto& [dimension, location, hot] : plan.dimensions) {
        if (std::ranges::count(used, dimension.name) != 0) continue;
        Names notes = suggest(dimension.name, used);
        if (notes.empty())
            notes.push_back(used.empty() ? "all its extents are fixed" : "it has " + join_as(used, quote));
        faults.add({fmt::format("{}the model has no dimension {}", location ? "" : "--dim: ", quote(dimension.name)),
                    location, notes});
    }
}

void find_open_dimensions(const Plan& plan, const GraphPlan& build, const Names& used, Faults& faults) {
    for (const std::string& name : used) {
        const auto given =
            std::ranges::find_if(plan.dimensions, [&](const auto& each) { return each.dimension.name == name; });
        if (given != plan.dimensions.end()) {
            if (!suits_package(given->dimension))
                faults.add({fmt::format("dimension {} of package {} cannot be 0", quote(name), quote(build.name)),
                            given->location,
                            {"only a model file's can; start its range at 1"}});
            continue;
        }
        faults.add({fmt::format("dimension {} of package {} needs a value or a range", quote(name), quote(build.name)),
                    {},
                    {fmt::format("add `{0} = N` or `{0} = {{ max = N }}` under [dimensions] in {1}", name,
                                 plan.manifest.string()),
                     fmt::format("or pass --dim {0}=N or --dim {0}=..N", name)}});
    }
}

enum class Company { Alone, AmongOthers };

Package trace(const Plan& plan, const GraphPlan& build, Company company) {
    const PackageProgram program(build, plan.weights);
    const TemporaryFolder exchange;
    const Path& folder = exchange.path();
    const auto answer = [&](const char* list) { return Protocol::read_list(folder / list).value_or(Names{}); };
    Names ranges, exports;
    for (const DimensionPlan& each : plan.dimensions)
        if (suits_package(each.dimension)) ranges.push_back(text_of(each.dimension));
    for (const Located<std::string>& each : build.exports) exports.push_back(each.value);
    Protocol::write_list(folder / Protocol::ranges, ranges);
    Protocol::write_list(folder / Protocol::hooks, prepare_hooks(plan, build));
    if (!build.label.empty()) Protocol::write_list(folder / Protocol::label, {&build.label, 1});

    program.ask(Protocol::graph, folder, exports);
    Faults faults;
    if (company == Company::Alone) find_unknown_dimensions(plan, answer(Protocol::dimensions), faults);
    find_open_dimensions(plan, build, answer(Protocol::dimensions), faults);
    faults.raise();
    if (company == Company::Alone) check_hooks(plan.hooks, answer(Protocol::points), answer(Protocol::paths));
    return {parse_graph(read_file(folder / Protocol::graph), builtin_operators(), "<graph of " + plan.name + ">"),
            answer(Protocol::paths), Protocol::read_list(folder / Protocol::ignored), answer(Protocol::dimensions),
            answer(Protocol::points)};
}

}  // namespace

Package load_package(const Plan& plan) {
    return trace(plan, plan.graph, Company::Alone);
}

Package load_package(const Plan& plan, const GraphPlan& build) {
    return trace(plan, build, Company::AmongOthers);
}

}  // namespace Mln
