#include "precision.hpp"

#include <algorithm>

#include "json.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

using Modules = std::span<const Precision::Module>;

constexpr size_t most_modules = 12, most_kinds = 8;
/// Reordered sums in f32 give about a tenth of this.
constexpr double least_listed = 1e-5;

std::string percent(double share) {
    return fmt::format("{:.3f}%", 100 * share);
}

std::string table_of(Modules modules, const std::string& heading, size_t most) {
    const size_t lossy = std::ranges::count_if(modules, [](const auto& each) { return each.own >= least_listed; });
    if (lossy == 0) return "";
    std::vector<Row> rows{{heading, "own", "inherited", "total"}};
    for (const Precision::Module& module : modules.first(std::min(lossy, most)))
        rows.push_back({module.path, percent(module.own), percent(module.inherited()), percent(module.total)});
    const std::string rest = fmt::format("  and {} more, which --json lists\n", lossy - std::min(lossy, most));
    return "\n" + as_columns(rows) + (lossy > most ? rest : "");
}

Json json_of(Modules modules) {
    Json json = Json::array();
    for (const Precision::Module& module : modules)
        json.push_back(
            {{"path", module.path}, {"own", module.own}, {"inherited", module.inherited()}, {"total", module.total}});
    return json;
}

}  // namespace

std::string precision_text(const Precision& precision) {
    const auto& outputs = precision.outputs;
    const bool several = !outputs.empty() && outputs.front().entrypoint != outputs.back().entrypoint;
    std::vector<Row> rows;
    for (const auto& [entrypoint, name, error, top1] : outputs) {
        rows.push_back({quote(name) + (several ? " of " + entrypoint : ""), percent(error)});
        if (top1.rows > 0)
            rows.back().push_back(fmt::format("top-1 agrees in {} of {}", top1.agreeing, count_of(top1.rows, "row")));
    }
    return fmt::format("Root-mean-square error against f32, on {}\n{}{}{}\n",
                       count_of(precision.samples, precision.on_calibration_samples ? "calibration sample" : "sample"),
                       as_columns(rows), table_of(precision.modules, "module", most_modules),
                       table_of(precision.kinds, "kind of module", most_kinds));
}

Json top1_json(const Top1& top1) {
    return {{"rows", top1.rows}, {"agreeing", top1.agreeing}, {"share", top1.share()}};
}

Json precision_json(const Precision& precision) {
    Json outputs = Json::array();
    for (const auto& [entrypoint, name, error, top1] : precision.outputs) {
        outputs.push_back({{"entrypoint", entrypoint}, {"name", name}, {"error", error}});
        if (top1.rows > 0) outputs.back()["top1"] = top1_json(top1);
    }
    return {{"samples", precision.samples},
            {"on_calibration_samples", precision.on_calibration_samples},
            {"outputs", outputs},
            {"modules", json_of(precision.modules)},
            {"kinds", json_of(precision.kinds)}};
}

}  // namespace Mln
