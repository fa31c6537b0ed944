// Names of the form "package:export".
#include <algorithm>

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

}  // namespace

const GraphPlan& find_package(std::span<const GraphPlan> packages, const Located<std::string>& name) {
    const auto found = std::ranges::find(packages, make_identifier(name.value), &GraphPlan::name);
    if (found != packages.end()) return *found;
    std::vector<std::string> known;
    known.reserve(packages.size());
    for (const GraphPlan& package : packages) known.push_back(package.name);
    lacks("there is no package " + quote(name.value), name.location, name.value, known,
          known.empty() ? "a model file needs a manifest for that, with the package under [dependencies]"
                        : "the packages are " + join(known) + "; add others under [dependencies]");
}

ExportPlan find_export(const Plan& plan, const Located<std::string>& name) {
    const size_t colon = name.value.find(':');
    if (colon == std::string::npos)
        lacks(quote(name.value) + " does not name an export", name.location, "", {}, "write \"package:export\"");
    const GraphPlan& package = find_package(plan.packages, {name.value.substr(0, colon), name.location});
    const std::string wanted = name.value.substr(colon + 1);
    std::vector<std::string> known;
    known.reserve(package.exports.size());
    for (const Located<std::string>& each : package.exports) known.push_back(each.value);
    if (std::ranges::count(known, wanted) != 0) return {&package, wanted};
    lacks(fmt::format("package {} does not export {}", quote(package.name), quote(wanted)), name.location, wanted,
          known, fmt::format("its manifest has exports = [{}]", join_as(known, quote)));
}

}  // namespace Mln
