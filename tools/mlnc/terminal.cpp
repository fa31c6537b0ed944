#include "terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace Mln {
namespace {

/// The bytes of the character that the text starts with, or 0 if that is a control character or not UTF-8.
size_t printable_length(std::string_view text) {
    const auto first = static_cast<unsigned char>(text.front());
    if (first < 0x80) return first >= ' ' && first <= '~' ? 1 : 0;
    const size_t length = std::countl_one(first);
    if (length < 2 || length > 4 || length > text.size()) return 0;
    char32_t code = first & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if ((byte & 0xC0) != 0x80) return 0;
        code = code << 6 | (byte & 0x3F);
    }
    // Below these are the C1 controls, and long spellings of shorter codes.
    constexpr std::array<char32_t, 3> least{0xA0, 0x800, 0x10000};
    const bool turns_text = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    const bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return code >= least.at(length - 2) && is_character && !turns_text ? length : 0;
}

std::string escaped(std::string_view text, std::string_view kept) {
    std::string safe;
    while (!text.empty()) {
        const size_t length = kept.find(text.front()) != std::string_view::npos ? 1 : printable_length(text);
        safe += length > 0 ? std::string(text.substr(0, length))
                           : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return safe;
}

}  // namespace

std::string printable(std::string_view text) {
    return escaped(text, "\n\t");
}

std::string printable_line(std::string_view text) {
    return escaped(text, "");
}

size_t unfinished_length(std::string_view text) {
    for (size_t length = 1; length <= std::min<size_t>(text.size(), 3); ++length) {
        const size_t needed = std::countl_one(static_cast<unsigned char>(text[text.size() - length]));
        if (needed != 1) return needed > length && needed <= 4 ? length : 0;
    }
    return 0;
}

std::string as_columns(const std::vector<Row>& rows) {
    // One long name should not push every other row off the screen.
    constexpr size_t widest = 60;
    std::vector<size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i)
            widths[i] = std::clamp(printable_line(row[i]).size(), widths[i], widest);
    }
    std::string text;
    for (const Row& row : rows) {
        for (size_t i = 0; i < row.size(); ++i)
            text += fmt::format("  {:{}}", printable_line(row[i]), std::max<size_t>(widths[i], 1));
        text.resize(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string bytes_text(int64_t bytes) {
    constexpr std::array units{"bytes", "kB", "MB", "GB", "TB"};
    auto amount = static_cast<double>(bytes);
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= 1000;
    return fmt::format("{:.3g} {}", amount, units.at(unit));
}

std::string count_of(size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace Mln
