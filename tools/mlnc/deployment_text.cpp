#include "deployment_text.hpp"

#include <algorithm>
#include <array>

#include "terminal.hpp"

namespace Mln {
namespace {

using Kind = DeployedPart::Kind;

constexpr size_t most_rows = 40, longest_list = 16;

/// A path cut at its runs of digits. There is one more text than there are numbers.
struct Pattern {
    std::vector<std::string> texts{""};
    std::vector<std::set<int64_t>> numbers;
};

Pattern pattern_of(std::string_view path) {
    constexpr size_t most_digits = 9;
    Pattern pattern;
    while (!path.empty()) {
        const size_t digits = std::min(path.find_first_not_of("0123456789"), path.size());
        const std::string next(path.substr(0, std::max<size_t>(digits, 1)));
        // Only what a number would print as again.
        if (digits == 1 || (digits > 1 && digits <= most_digits && next[0] != '0')) {
            pattern.numbers.push_back({std::stoll(next)});
            pattern.texts.emplace_back();
        } else {
            pattern.texts.back() += next;
        }
        path.remove_prefix(next.size());
    }
    return pattern;
}

/// As in "7" and "{0-5,7}".
std::string numbers_text(const std::set<int64_t>& numbers) {
    std::string list;
    for (const int64_t number : numbers) {
        if (!numbers.contains(number - 1))
            list += fmt::format("{}{}", list.empty() ? "" : ",", number);
        else if (!numbers.contains(number + 1))
            list += fmt::format("-{}", number);
    }
    return numbers.size() == 1 ? list : list.size() > longest_list ? "{...}" : "{" + list + "}";
}

std::string path_text(const Pattern& pattern) {
    std::string text = pattern.texts.front();
    for (size_t i = 0; i < pattern.numbers.size(); ++i) text += numbers_text(pattern.numbers[i]) + pattern.texts[i + 1];
    return text;
}

std::string source_text(const Location& source) {
    return is_flag(source) ? source.file : fmt::format("{}:{}", source.file, source.line);
}

Row cells_of(const DeployedPart& part, std::span<const std::string> fields) {
    Row cells(fields.size());
    for (const Setting& setting : part.settings) {
        std::string& cell = cells[std::ranges::find(fields, setting.field) - fields.begin()];
        cell += (cell.empty() ? "" : ", ") + setting.value;
        if (setting.source) cell += " (" + source_text(*setting.source) + ")";
    }
    return cells;
}

struct Group {
    Pattern pattern;
    Row cells;
    size_t count = 0;
    int64_t bytes = 0;
};

std::vector<Group> grouped(std::span<const DeployedPart> parts, std::span<const std::string> fields, bool apart) {
    std::vector<Group> groups;
    std::map<std::pair<std::vector<std::string>, Row>, size_t> positions;
    for (const DeployedPart& part : parts) {
        const Group own{apart ? Pattern{{part.path}} : pattern_of(part.path), cells_of(part, fields)};
        const auto [entry, is_new] = positions.try_emplace({own.pattern.texts, own.cells}, groups.size());
        Group& group = is_new ? groups.emplace_back(own) : groups[entry->second];
        for (size_t i = 0; i < own.pattern.numbers.size(); ++i)
            group.pattern.numbers[i].insert(*own.pattern.numbers[i].begin());
        ++group.count;
        group.bytes += part.bytes.value_or(0);
    }
    return groups;
}

std::vector<std::string> fields_of(std::span<const DeployedPart> parts) {
    std::vector<std::string> fields;
    for (const DeployedPart& part : parts)
        for (const Setting& setting : part.settings)
            if (std::ranges::count(fields, setting.field) == 0) fields.push_back(setting.field);
    return fields;
}

/// Keeps the first of the groups that have the same settings, and as many others as there is room for.
size_t shorten(std::vector<Group>& groups) {
    std::set<Row> distinct, seen;
    for (const Group& group : groups) distinct.insert(group.cells);
    size_t room = most_rows - std::min(most_rows, distinct.size()), left_out = 0;
    std::vector<Group> kept;
    for (Group& group : groups) {
        const bool is_first = seen.insert(group.cells).second;
        if (is_first || room > 0) {
            room -= is_first ? 0 : 1;
            kept.push_back(std::move(group));
        } else {
            left_out += group.count;
        }
    }
    groups = std::move(kept);
    return left_out;
}

std::string table(std::string_view heading, std::span<const DeployedPart> parts, bool everything) {
    if (parts.empty()) return "";
    const std::vector<std::string> fields = fields_of(parts);
    std::vector<Group> groups = grouped(parts, fields, everything);
    const size_t left_out = everything ? 0 : shorten(groups);

    const bool has_bytes = parts.front().bytes.has_value();
    std::vector<Row> rows;
    const auto add_row = [&](Row row, const std::string& bytes, const Row& cells) {
        if (has_bytes) row.push_back(fmt::format("{:>9}", bytes));
        row.insert(row.end(), cells.begin(), cells.end());
        rows.push_back(std::move(row));
    };
    add_row({"count", "path"}, "bytes", fields);
    for (const Group& group : groups)
        add_row({fmt::format("{:5}", group.count), path_text(group.pattern)}, bytes_text(group.bytes), group.cells);
    return fmt::format("\n{}\n{}{}", heading, as_columns(rows),
                       left_out > 0 ? fmt::format("  and {} more like these; --all lists them\n", left_out) : "");
}

}  // namespace

std::string_view name_of(Kind kind) {
    static constexpr std::array<std::string_view, 5> names{"module", "weight", "input", "output", "state"};
    return names.at(static_cast<size_t>(kind));
}

std::string deployment_text(std::span<const DeployedPart> parts, bool everything) {
    const auto table_of = [&](std::string_view heading, std::initializer_list<Kind> kinds) {
        std::vector<DeployedPart> chosen;
        for (const DeployedPart& part : parts)
            if (std::ranges::count(kinds, part.kind) > 0) chosen.push_back(part);
        return table(heading, chosen, everything);
    };
    return table_of("Policy of the modules", {Kind::Module}) + table_of("Policy of the weights", {Kind::Weight}) +
           table_of("Policy of the state", {Kind::State}) +
           table_of("Policy of the inputs and outputs", {Kind::Input, Kind::Output});
}

}  // namespace Mln
