#include "frontend/package/package.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/checkpoint/questions.hpp"
#include "frontend/package/compile.hpp"
#include "graph/text.hpp"
#include "ops/operators.hpp"
#include "sdk/checkpoint_protocol.hpp"
#include "sdk/protocol.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;

void check_exports(const Plan& plan, const Names& published) {
    for (const auto& [name, location] : plan.graph.exports) {
        if (std::ranges::count(published, name) != 0) continue;
        Names notes = suggest(name, published);
        if (notes.empty() && !published.empty()) notes.push_back("it publishes " + join_as(published, quote));
        if (notes.empty()) notes.push_back(fmt::format("add PUBLISH({}, YourModule{{}}) to one of its sources", name));
        throw Error(
            Diagnostic{fmt::format("package {} does not publish {}", quote(plan.name), quote(name)), location, notes});
    }
    if (plan.graph.exports.size() > 1)
        throw Error(Diagnostic{"a graph package exports one module",
                               plan.graph.exports[1].location,
                               {"for more entrypoints, list them in that module's specializations()"}});
}

void check_dimensions(const Plan& plan, const Names& used) {
    std::vector<Diagnostic> faults;
    std::set<std::string> given;
    for (const auto& [dimension, location] : plan.dimensions) {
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
            {fmt::format("dimension {} of package {} needs a value or a range", quote(name), quote(plan.name)),
             {},
             {fmt::format("add `{0} = N` or `{0} = {{ max = N }}` under [dimensions] in {1}", name,
                          plan.manifest.string()),
              fmt::format("or pass --dim {0}=N or --dim {0}=..N", name)}});
    }
    if (!faults.empty()) throw Error(std::move(faults));
}

/// Throws Error unless the package ended as it should, and left its graph.
void check_outcome(const Plan& plan, const ProcessResult& result, const Path& folder) {
    if (const auto fault = Protocol::read_list(folder / Protocol::fault); fault && !fault->empty())
        blame_package(plan, "failed: " + fault->front(), result, {fault->begin() + 1, fault->end()});
    if (result.signal != 0)
        blame_package(plan, fmt::format("crashed with signal {} ({})", result.signal, strsignal(result.signal)),
                      result);
    if (result.status != 0) blame_package(plan, fmt::format("exited with status {}", result.status), result);
    if (!exists(folder / Protocol::graph))
        blame_package(plan, "exited before its graph was made", result,
                      {"a package must not call exit() or define main()"});
}

}  // namespace

Package load_package(const Plan& plan) {
    const Path program = compile_package(plan);
    const TemporaryFolder answers;
    const Path folder = absolute(answers.path());
    Names command{program.string(), folder.string(), plan.graph.exports.front().value};
    for (const DimensionPlan& each : plan.dimensions) command.push_back(text_of(each.dimension));
    ProcessResult result = run_process(command);
    while (answer_question(plan.weights, folder)) result = run_process(command);

    if (const auto published = Protocol::read_list(folder / Protocol::exports)) check_exports(plan, *published);
    if (const auto used = Protocol::read_list(folder / Protocol::dimensions)) check_dimensions(plan, *used);
    check_outcome(plan, result, folder);
    pass_on_output(result);
    return {parse_graph(read_file(folder / Protocol::graph), builtin_operators(), "<graph of " + plan.name + ">"),
            Protocol::read_list(folder / Protocol::paths).value_or(Names{}),
            Protocol::read_list(folder / Protocol::ignored)};
}

}  // namespace Mln
