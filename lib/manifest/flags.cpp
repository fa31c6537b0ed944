#include "manifest/flags.hpp"

#include <algorithm>
#include <charconv>

#include "support/diagnostic.hpp"

namespace Mln {

std::optional<int64_t> parse_extent(std::string_view digits) {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), extent);
    if (error != std::errc() || end != digits.data() + digits.size() || extent < 0 || extent > largest_extent)
        return std::nullopt;
    return extent;
}

std::string_view trimmed(std::string_view text, std::string_view padding) {
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

Assignment::Assignment(std::string_view option, std::string_view flag, std::string_view advice)
    : whole_(fmt::format("{} {}", option, flag)), advice_(advice) {
    const size_t equals = flag.rfind('=');
    if (equals == std::string_view::npos) reject("there is no =");
    const std::string_view name = flag.substr(0, equals), text = flag.substr(equals + 1);
    // A name may end in a blank of its own, but not in "batch = 4".
    name_ = text.starts_with(' ') ? trimmed(name, " ") : name;
    text_ = trimmed(text, " \"'");
}

void Assignment::reject(std::string_view cause, std::string_view advice) const {
    throw Error(Diagnostic{fmt::format("{}: {}", whole_, cause), {}, {std::string(advice)}});
}

}  // namespace Mln
