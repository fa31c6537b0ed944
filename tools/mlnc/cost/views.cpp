#include "cost/views.hpp"

#include "cost/count_json.hpp"
#include "cost/tree.hpp"
#include "terminal.hpp"

namespace Mln::Cost {
namespace {

struct Module {
    std::string path;
    Figures before, after;
};

/// In the order of the tree. Without a depth, as many levels as fit a screen.
std::vector<Module> modules_of(const EntrypointCost& entrypoint, std::optional<size_t> depth) {
    std::vector<std::string> paths = entrypoint.before.order;
    paths.insert(paths.end(), entrypoint.after.order.begin(), entrypoint.after.order.end());
    const std::vector<std::string> tree = tree_of(paths);
    const size_t deepest = depth.value_or(depth_for_screen(tree));
    std::map<std::string, Figures> before = entrypoint.before.by_module(), after = entrypoint.after.by_module();
    std::vector<Module> modules;
    for (const std::string& path : tree)
        if (depth_of(path) <= deepest) modules.push_back({path, before[path], after[path]});
    return modules;
}

std::string seconds_text(double seconds) {
    if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
    return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} us", seconds * 1e6);
}

/// Empty if it is only a number.
std::string formula_text(const Amount& amount) {
    constexpr size_t longest = 100;
    const std::string text = amount.is_symbolic() ? amount.formula->text() : "";
    return text.size() > longest ? text.substr(0, text.rfind(' ', longest)) + " ..." : text;
}

std::string module_table(std::span<const Module> modules) {
    if (modules.empty()) return "";
    std::vector<Row> rows{{"module", "operations", "", "bytes moved", "", "weights", "", "peak memory", "", "roofline"},
                          {"", "before", "after", "before", "after", "before", "after", "before", "after", "after"}};
    for (const auto& [path, before, after] : modules) {
        Row& row = rows.emplace_back(Row{indented(path)});
        for (const Column& column : columns)
            if (column.amount != &Figures::products)
                for (const Figures* figures : {&before, &after})
                    row.push_back(rounded_text((figures->*column.amount).value, column.unit));
        row.push_back(seconds_text(after.seconds));
        if (!after.operations.is_symbolic()) continue;
        row.push_back(formula_text(after.operations));
        rows[0].resize(row.size(), "operations");
        rows[1].resize(row.size(), "after");
    }
    return as_columns(rows) + "\n";
}

std::string total_table(const EntrypointCost& entrypoint) {
    const Figures before = entrypoint.before.total(), after = entrypoint.after.total();
    std::vector<Row> rows{{"total", "before", "after"}};
    for (const Column& column : columns)
        rows.push_back({column.amount == &Figures::products ? "  in products" : column.title,
                        rounded_text((before.*column.amount).value, column.unit),
                        rounded_text((after.*column.amount).value, column.unit), formula_text(after.*column.amount)});
    rows.push_back({"roofline", seconds_text(before.seconds), seconds_text(after.seconds)});
    rows.push_back({"workspace and state", "", rounded_text(entrypoint.memory_bytes, "B")});
    return as_columns(rows);
}

std::string budget_table(std::span<const BudgetUse> budget) {
    std::vector<Row> rows{{"budget", "limit", "needed"}};
    for (const BudgetUse& use : budget)
        rows.push_back({use.key, rounded_text(use.limit.value, use.unit()),
                        (use.is_partial ? "at least " : "") + rounded_text(use.needed, use.unit()),
                        use.is_over() ? "over" : ""});
    return budget.empty() ? "" : "\n" + as_columns(rows);
}

std::string bounds_text(std::span<const Dimension> dimensions) {
    const auto bound = [](const Dimension& each) { return fmt::format("{} = {}", each.name, largest_of(each)); };
    return dimensions.empty() ? "" : ", at " + join_as(dimensions, bound);
}

Json json_of(const Figures& figures) {
    Json json, formulas = Json::object();
    for (const Column& column : columns) {
        const Amount& amount = figures.*column.amount;
        json[column.key] = json_of_count(amount.value);
        if (amount.is_symbolic()) formulas[column.key] = amount.formula->text();
    }
    json["roofline_seconds"] = figures.seconds;
    if (!formulas.empty()) json["formulas"] = formulas;
    return json;
}

Json json_of(const EntrypointCost& entrypoint, size_t depth) {
    Json modules = Json::array();
    for (const auto& [path, before, after] : modules_of(entrypoint, depth))
        modules.push_back({{"path", path}, {"before", json_of(before)}, {"after", json_of(after)}});
    return {{"name", entrypoint.name},
            {"before", json_of(entrypoint.before.total())},
            {"after", json_of(entrypoint.after.total())},
            {"memory_bytes", entrypoint.memory_bytes},
            {"unknowns", entrypoint.after.unknowns},
            {"modules", modules}};
}

}  // namespace

std::string as_text(const ModelCost& model, std::optional<size_t> depth) {
    std::string text;
    for (const EntrypointCost& entrypoint : model.entrypoints) {
        text += fmt::format("{} of {}{}\n\n", entrypoint.name, model.name, bounds_text(model.dimensions));
        text += module_table(modules_of(entrypoint, depth)) + total_table(entrypoint);
        for (const std::string& unknown : entrypoint.after.unknowns)
            text += "  note: " + printable_line(unknown) + "\n";
        text += "\n";
    }
    text += fmt::format("stored weights: {}\n", rounded_text(model.weight_bytes, "B"));
    for (const Roofline& roofline : model.rooflines)
        text += fmt::format("roofline of {}: {}, {}\n", roofline.machine,
                            rounded_text(roofline.operations_per_second, "FLOP/s"),
                            rounded_text(roofline.bytes_per_second, "B/s"));
    return text + budget_table(model.budget);
}

std::string as_json(const ModelCost& model, std::optional<size_t> depth) {
    Json json{{"format", "cost"},
              {"format_version", format_version},
              {"name", model.name},
              {"dimensions", Json::object()},
              {"stored_weight_bytes", model.weight_bytes}};
    if (depth) json["depth"] = *depth;
    for (const Dimension& dimension : model.dimensions) json["dimensions"][dimension.name] = largest_of(dimension);
    for (const Roofline& roofline : model.rooflines)
        json["rooflines"].push_back({{"machine", roofline.machine},
                                     {"operations_per_second", roofline.operations_per_second},
                                     {"bytes_per_second", roofline.bytes_per_second}});
    for (const BudgetUse& use : model.budget)
        json["budget"][use.key] = {{"limit", use.limit.value},
                                   {"needed", json_of_count(use.needed)},
                                   {"partial", use.is_partial},
                                   {"over", use.is_over()}};
    for (const EntrypointCost& entrypoint : model.entrypoints)
        json["entrypoints"].push_back(json_of(entrypoint, depth.value_or(SIZE_MAX)));
    return indented_text(json);
}

}  // namespace Mln::Cost
