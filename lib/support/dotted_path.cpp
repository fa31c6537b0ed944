#include "support/dotted_path.hpp"

#include <algorithm>

namespace Mln {

std::vector<std::string> segments_of(std::string_view path, char separator) {
    std::vector<std::string> segments(1);
    for (const char c : path) {
        if (c == separator)
            segments.emplace_back();
        else
            segments.back() += c;
    }
    return segments;
}

bool is_path_pattern(std::string_view pattern) {
    return std::ranges::all_of(segments_of(pattern), [](const std::string& segment) {
        return segment == "*" || (!segment.empty() && segment.find('*') == std::string::npos);
    });
}

bool matches_path(std::string_view pattern, std::string_view path) {
    return path_covers(pattern, path) && std::ranges::count(pattern, '.') == std::ranges::count(path, '.');
}

bool path_covers(std::string_view pattern, std::string_view path) {
    while (true) {
        const std::string_view wanted = pattern.substr(0, pattern.find('.')), segment = path.substr(0, path.find('.'));
        if (wanted != "*" && wanted != segment) return false;
        if (wanted.size() == pattern.size()) return true;
        if (segment.size() == path.size()) return false;
        pattern.remove_prefix(wanted.size() + 1);
        path.remove_prefix(segment.size() + 1);
    }
}

}  // namespace Mln
