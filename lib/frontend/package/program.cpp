#include "frontend/package/program.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/checkpoint/questions.hpp"
#include "frontend/package/compile.hpp"
#include "sdk/protocol.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;

void check_exports(const GraphPlan& package, const Names& published) {
    for (const auto& [name, location] : package.exports) {
        if (std::ranges::count(published, name) != 0) continue;
        Names notes = suggest(name, published);
        if (notes.empty() && !published.empty()) notes.push_back("it publishes " + join_as(published, quote));
        if (notes.empty()) notes.push_back(fmt::format("add PUBLISH({}, YourModule{{}}) to one of its sources", name));
        throw Error(Diagnostic{fmt::format("package {} does not publish {}", quote(package.name), quote(name)),
                               location, notes});
    }
}

void check_outcome(const GraphPlan& package, std::string_view request, const ProcessResult& result,
                   const Path& folder) {
    if (const auto fault = Protocol::read_list(folder / Protocol::fault); fault && !fault->empty())
        blame_package(package, "failed: " + fault->front(), result, {fault->begin() + 1, fault->end()},
                      Protocol::read_location(folder / Protocol::location));
    if (result.signal != 0)
        blame_package(package, fmt::format("crashed with signal {} ({})", result.signal, strsignal(result.signal)),
                      result);
    if (result.status != 0) blame_package(package, fmt::format("exited with status {}", result.status), result);
    if (!exists(folder / Protocol::done))
        blame_package(package, fmt::format("exited before its {} was made", request), result,
                      {"a package must not call exit() or define main()"});
}

}  // namespace

PackageProgram::PackageProgram(GraphPlan package, WeightsPlan weights)
    : package_(std::move(package)),
      weights_(std::move(weights)),
      program_(compile_package(package_, PackageProduct::Program)) {}

void PackageProgram::ask(std::string_view request, const Path& folder, const Names& arguments) const {
    for (const char* earlier : {Protocol::fault, Protocol::location, Protocol::done})
        std::filesystem::remove(folder / earlier);
    Names command{program_.string(), absolute(folder).string(), std::string(request)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    ProcessResult result = run_process(command);
    while (answer_question(weights_, folder)) result = run_process(command);
    if (const auto published = Protocol::read_list(folder / Protocol::exports)) check_exports(package_, *published);
    check_outcome(package_, request, result, folder);
    pass_on_output(result);
}

}  // namespace Mln
