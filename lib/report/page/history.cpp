#include "report/page/history.hpp"

#include <algorithm>
#include <unordered_map>

namespace Mln {

void History::add(std::string_view text) {
    std::unordered_map<std::string_view, std::vector<size_t>> places;
    for (size_t i = 0; i < latest_.size(); ++i) places[latest_[i]].push_back(i);

    Version& version = versions_.emplace_back();
    std::vector<std::string> lines;
    size_t next = 0;  // The line after the last that was kept.
    for (std::string_view line : lines_of(text)) {
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        lines.emplace_back(line);
        const auto known = places.find(line);
        if (known == places.end()) {
            version.emplace_back(lines.back());
            continue;
        }
        const auto later = std::ranges::lower_bound(known->second, next);
        const size_t place = later != known->second.end() ? *later : known->second.front();
        if (Kept* kept = version.empty() ? nullptr : std::get_if<Kept>(&version.back()); kept && place == next)
            ++kept->count;
        else
            version.emplace_back(Kept{place, 1});
        next = place + 1;
    }
    latest_ = std::move(lines);
}

std::vector<std::string_view> lines_of(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find('\n')));
        text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
    }
    return lines;
}

}  // namespace Mln
