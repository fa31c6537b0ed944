// Turns toml++'s tree into entries. No other file includes toml++.
#include <toml++/toml.h>

#include <algorithm>

#include "manifest/entry.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"
#include "support/text_limits.hpp"

namespace Mln {
namespace {

/// A URL's password, or a token in its query. Messages end up in the logs of CI.
bool may_hold_secret(std::string_view line) {
    return line.find_first_of("@?", std::min(line.find("://"), line.find("cache"))) != std::string_view::npos;
}

class Source {
public:
    Source(std::string_view text, std::string file) : file_(std::move(file)) {
        for (size_t start = 0; start <= text.size();) {
            const size_t end = std::min(text.find('\n', start), text.size());
            const std::string_view line = text.substr(start, end - start);
            lines_.push_back(line.substr(0, line.find('\r')));
            start = end + 1;
        }
    }

    Location locate(const toml::source_region& region) const {
        const int line = std::clamp<int>(static_cast<int>(region.begin.line), 1, static_cast<int>(lines_.size()));
        const int column = std::max(1, static_cast<int>(region.begin.column));
        const int length = region.end.line == region.begin.line ? static_cast<int>(region.end.column) - column : 1;
        const std::string_view text = lines_[line - 1];
        constexpr size_t longest_shown = 400;  // Each entry of a line has a copy of it.
        const bool printable = text.size() <= longest_shown && !may_hold_secret(text) &&
                               std::ranges::none_of(text, [](unsigned char c) { return c < ' ' && c != '\t'; });
        return {file_, line, column, std::max(1, length), std::string(printable ? text : "")};
    }

private:
    std::string file_;
    std::vector<std::string_view> lines_;
};

std::string child_name(const Entry& parent, const std::string& key) {
    return (parent.name.empty() ? "" : parent.name + ".") + (is_identifier(key) ? key : quote(key));
}

/// Fills in the value of an entry that has its name and key.
Entry convert(Entry entry, const toml::node& node, const Source& source, int depth = 0) {
    using Kind = Entry::Kind;
    entry.location = source.locate(node.source());
    Limits::data_nesting.check(depth, "{} is nested too deeply", entry.location.file);
    if (const toml::table* table = node.as_table()) {
        for (const auto& [key, child] : *table) {
            const std::string word(key.str());
            entry.children.push_back(
                convert({word, child_name(entry, word), source.locate(key.source())}, child, source, depth + 1));
        }
        std::ranges::sort(entry.children, {}, [](const Entry& child) {
            return std::pair(child.key_location.line, child.key_location.column);
        });
    } else if (const toml::array* array = node.as_array()) {
        entry.kind = Kind::Array;
        for (const toml::node& item : *array) {
            const std::string name = fmt::format("{}[{}]", entry.name, entry.children.size());
            entry.children.push_back(convert({"", name, source.locate(item.source())}, item, source, depth + 1));
        }
    } else if (node.is_string()) {
        entry.kind = Kind::String;
        entry.text = node.as_string()->get();
    } else if (node.is_integer()) {
        entry.kind = Kind::Integer;
        entry.number = node.as_integer()->get();
    } else if (node.is_boolean()) {
        entry.kind = Kind::Boolean;
        entry.number = node.as_boolean()->get();
    } else if (node.is_floating_point()) {
        entry.kind = Kind::Real;
        entry.text = fmt::format("{}", node.as_floating_point()->get());
    } else {
        entry.kind = Kind::Time;
    }
    return entry;
}

std::string advice_on(const toml::parse_error& error, const Location& location) {
    const auto says = [&](std::string_view words) { return error.description().find(words) != std::string::npos; };
    if (says("utf-8")) return "save the manifest as UTF-8";
    if (says("redefine")) return "a key or [header] may appear only once: merge the two";
    if (says("escape sequence")) return "write paths with /, and a backslash as \\\\";
    if (says("'*'") && location.line_text.find("policies") != std::string::npos)
        return "put the whole path in quotes, as in [policies.\"model.layers.*\"]";
    return "a manifest is TOML: key = \"text\" with straight quotes, [headers], and # before a comment";
}

}  // namespace

Entry parse_toml(std::string_view text, const std::string& file) {
    check_toml_size(text, file);
    const Source source(text, file);
    try {
        return convert({.key_location = source.locate({})}, toml::parse(text), source);
    } catch (const toml::parse_error& error) {
        const Location location = source.locate(error.source());
        throw Error(Diagnostic{std::string(error.description()), location, {advice_on(error, location)}});
    }
}

}  // namespace Mln
