#include "cost/changes.hpp"

#include <algorithm>

#include "cost/count_json.hpp"
#include "cost/tree.hpp"
#include "manifest/faults.hpp"
#include "support/text_limits.hpp"
#include "terminal.hpp"

namespace Mln::Cost {
namespace {

using Change = Changes::Change;

Counts counts_in(const Json& part) {
    Counts counts{};
    for (size_t i = 0; i < columns.size(); ++i) {
        const Json& count = part.at("after").at(columns[i].key);
        counts[i] = count.is_number_integer() ? static_cast<long double>(count.get<int64_t>()) : count.get<double>();
    }
    return counts;
}

Snapshot snapshot_in(const Json& json) {
    Snapshot snapshot{.depth = json.value("depth", SIZE_MAX)};
    std::vector<std::string> conditions;
    for (const Json& roofline : json.at("rooflines")) conditions.push_back(roofline.at("machine"));
    for (const auto& each : json.at("dimensions").items())
        conditions.push_back(fmt::format("{} = {}", each.key(), each.value().get<int64_t>()));
    snapshot.conditions = join(conditions);
    for (const Json& entrypoint : json.at("entrypoints")) {
        Snapshot::Entry entry{entrypoint.at("name"), counts_in(entrypoint)};
        for (const Json& module : entrypoint.at("modules"))
            entry.modules[entry.paths.emplace_back(module.at("path"))] = counts_in(module);
        snapshot.entrypoints.push_back(std::move(entry));
    }
    return snapshot;
}

Changes::Entry changes_from(const Snapshot::Entry& baseline, const Snapshot::Entry& now, size_t depth) {
    const auto counts = [](const Snapshot::Entry& entry, const std::string& path) {
        return entry.modules.contains(path) ? entry.modules.at(path) : Counts{};
    };
    std::vector<std::string> changed;
    for (const Snapshot::Entry* side : {&now, &baseline})
        for (const std::string& path : side->paths)
            if (depth_of(path) <= depth && counts(baseline, path) != counts(now, path)) changed.push_back(path);
    Changes::Entry entry{now.name, {"total", baseline.total, now.total}};
    for (const std::string& path : tree_of(changed))
        entry.modules.push_back({path, counts(baseline, path), counts(now, path)});
    return entry;
}

/// As in "2 G -> 3 G (+50%)".
std::string change_text(const Change& change, size_t column) {
    const long double from = change.baseline[column], to = change.now[column];
    if (from == to) return "=";
    const char* unit = columns[column].unit;
    std::string text = rounded_text(from, unit) + " -> " + rounded_text(to, unit);
    if (from == 0 || to == 0) return text;
    const auto percent = static_cast<double>(100 * (to - from) / from);
    return text + (percent >= 100 ? fmt::format(" ({:+.0f}%)", percent) : fmt::format(" ({:+.3g}%)", percent));
}

/// The products are part of the operations, so they have neither a cell nor a limit of their own.
bool is_shown(size_t column) {
    return columns[column].amount != &Figures::products;
}

Row row_of(std::string title, const std::function<std::string(size_t)>& cell) {
    Row row{std::move(title)};
    for (size_t column = 0; column < columns.size(); ++column)
        if (is_shown(column)) row.push_back(cell(column));
    return row;
}

std::string table_of(const Changes::Entry& entry, std::optional<size_t> depth) {
    std::vector<std::string> tree;
    tree.reserve(entry.modules.size());
    for (const Change& change : entry.modules) tree.push_back(change.path);
    const size_t deepest = depth.value_or(depth_for_screen(tree));
    std::vector<Row> rows{row_of("module", [](size_t column) { return columns[column].title; })};
    const auto add = [&](const std::string& title, const Change& change) {
        rows.push_back(row_of(title, [&](size_t column) { return change_text(change, column); }));
    };
    for (const Change& change : entry.modules)
        if (depth_of(change.path) <= deepest) add(indented(change.path), change);
    add("total", entry.total);
    return as_columns(rows);
}

Json with_sides(Json json, const Change& change) {
    for (size_t i = 0; i < columns.size(); ++i) {
        json["baseline"][columns[i].key] = json_of_count(change.baseline[i]);
        json["now"][columns[i].key] = json_of_count(change.now[i]);
    }
    return json;
}

bool has_changed(const Changes::Entry& entry) {
    return !entry.modules.empty() || entry.total.baseline != entry.total.now;
}

}  // namespace

Snapshot parse_snapshot(std::string_view text, const std::string& file) {
    const auto refusal = [&](const std::string& reason) {
        return Error(Diagnostic{fmt::format("{} is not a saved cost: {}", file, reason),
                                {},
                                {"save one with `mlnc cost MODEL --json > FILE.json`"}});
    };
    check_json_size(text, file);
    try {
        const Json json = Json::parse(text);
        if (!json.is_object() || json.value("format", "") != "cost") throw refusal(R"(its "format" is not "cost")");
        if (const int64_t version = json.at("format_version"); version != format_version)
            fail("{} has format version {}, and this mlnc reads version {}", file, version, format_version);
        return snapshot_in(json);
    } catch (const Json::exception& error) {
        throw refusal(error.what());
    }
}

Changes changes_from(const Snapshot& baseline, const Snapshot& now) {
    Changes changes;
    const size_t depth = std::min(baseline.depth, now.depth);
    // Two model files may call their one graph differently.
    const bool are_single = baseline.entrypoints.size() == 1 && now.entrypoints.size() == 1;
    for (const Snapshot::Entry& entry : now.entrypoints) {
        const auto old = are_single ? baseline.entrypoints.begin()
                                    : std::ranges::find(baseline.entrypoints, entry.name, &Snapshot::Entry::name);
        changes.entrypoints.push_back(
            changes_from(old == baseline.entrypoints.end() ? Snapshot::Entry{} : *old, entry, depth));
    }
    for (const Snapshot::Entry& old : baseline.entrypoints)
        if (!are_single && std::ranges::count(now.entrypoints, old.name, &Snapshot::Entry::name) == 0)
            changes.entrypoints.push_back(changes_from(old, Snapshot::Entry{old.name}, depth));
    if (baseline.conditions != now.conditions)
        changes.notes.push_back(
            fmt::format("the baseline is for {}; the other is for {}", baseline.conditions, now.conditions));
    return changes;
}

std::string as_text(const Changes& changes, std::optional<size_t> depth) {
    std::string text;
    for (const Changes::Entry& entry : changes.entrypoints)
        text += printable_line(entry.name) + (has_changed(entry) ? "\n" + table_of(entry, depth) : ": no change\n");
    for (const std::string& note : changes.notes) text += "note: " + printable_line(note) + "\n";
    return text;
}

std::string as_json(const Changes& changes, std::optional<size_t> depth) {
    Json entrypoints = Json::array();
    for (const Changes::Entry& entry : changes.entrypoints) {
        Json json = with_sides({{"name", entry.name}}, entry.total);
        json["modules"] = Json::array();
        for (const Change& change : entry.modules)
            if (depth_of(change.path) <= depth.value_or(SIZE_MAX))
                json["modules"].push_back(with_sides({{"path", change.path}}, change));
        entrypoints.push_back(std::move(json));
    }
    return indented_text({{"format", "cost-changes"},
                          {"format_version", format_version},
                          {"changed", std::ranges::any_of(changes.entrypoints, has_changed)},
                          {"notes", changes.notes},
                          {"entrypoints", entrypoints}});
}

void limit_increase(const Changes& changes, double share) {
    Faults faults;
    for (const Changes::Entry& entry : changes.entrypoints) {
        for (size_t column = 0; column < columns.size(); ++column) {
            const long double from = entry.total.baseline[column], increase = entry.total.now[column] - from;
            if (!is_shown(column) || increase <= 0 || (from > 0 && static_cast<double>(increase / from) <= share))
                continue;
            faults.add({fmt::format("{} has grown by more than {:g}% in {}: {}", entry.name, 100 * share,
                                    columns[column].title, change_text(entry.total, column))});
        }
    }
    faults.raise();
}

}  // namespace Mln::Cost
