#include "frontend/package/package.hpp"

#include <algorithm>

#include "frontend/package/hooks.hpp"
#include "frontend/package/program.hpp"
#include "graph/text.hpp"
#include "ops/operators.hpp"
#include "sdk/checkpoint_protocol.hpp"
#include "sdk/protocol.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;

void check_dimensions(const Plan& plan, const Names& used) {
    std::vector<Diagnostic> faults;
    std::set<std::string> given;
    for (const auto& [dimension, location, hot] : plan.dimensions) {
        const std::string& name = *given.insert(dimension.name).first;
        if (std::ranges::count(used, name) != 0) continue;
        Names notes = suggest(name, used);
        if (notes.empty())
            notes.push_back(used.empty() ? "all its extents are fixed" : "it has " + join_as(used, quote));
        faults.push_back(
            {fmt::format("{}the model has no dimension {}", location ? "" : "--dim: ", quote(name)), location, notes});
    }
    for (const std::string& name : used) {
        if (given.contains(name)) continue;
        faults.push_back(
            {fmt::format("dimension {} of package {} needs a value or a range", quote(name), quote(plan.graph.name)),
             {},
             {fmt::format("add `{0} = N` or `{0} = {{ max = N }}` under [dimensions] in {1}", name,
                          plan.manifest.string()),
              fmt::format("or pass --dim {0}=N or --dim {0}=..N", name)}});
    }
    if (!faults.empty()) throw Error(std::move(faults));
}

}  // namespace

Package load_package(const Plan& plan) {
    const PackageProgram program(plan.graph, plan.weights);
    const TemporaryFolder exchange;
    const Path& folder = exchange.path();
    const auto answer = [&](const char* list) { return Protocol::read_list(folder / list).value_or(Names{}); };
    Names ranges, exports;
    for (const DimensionPlan& each : plan.dimensions) ranges.push_back(text_of(each.dimension));
    for (const Located<std::string>& each : plan.graph.exports) exports.push_back(each.value);
    Protocol::write_list(folder / Protocol::ranges, ranges);
    Protocol::write_list(folder / Protocol::hooks, prepare_hooks(plan));

    program.ask(Protocol::graph, folder, exports);
    check_dimensions(plan, answer(Protocol::dimensions));
    check_hooks(plan.hooks, answer(Protocol::points), answer(Protocol::paths));
    return {parse_graph(read_file(folder / Protocol::graph), builtin_operators(), "<graph of " + plan.name + ">"),
            answer(Protocol::paths), Protocol::read_list(folder / Protocol::ignored)};
}

}  // namespace Mln
