#include "runtime/path_hooks.hpp"

#include "artifact/fault.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

std::vector<std::string_view> split_at_dots(std::string_view path) {
    std::vector<std::string_view> segments;
    for (size_t start = 0; start <= path.size(); start += segments.back().size() + 1)
        segments.push_back(path.substr(start, path.find('.', start) - start));
    return segments;
}

bool matches(std::string_view pattern, std::string_view path) {
    return std::ranges::equal(
        split_at_dots(pattern), split_at_dots(path),
        [](std::string_view wanted, std::string_view segment) { return wanted == "*" || wanted == segment; });
}

}  // namespace

void PathHooks::set(std::string_view pattern, Hook hook) {
    for (const std::string_view segment : split_at_dots(pattern))
        if (segment.empty() || (segment != "*" && segment.find('*') != std::string_view::npos))
            fail_with(MLN_BAD_ARGUMENT, "{} is no pattern: each part between dots must be a name or *", quote(pattern));
    const auto found = std::ranges::find(entries_, pattern, &Entry::pattern);
    if (found == entries_.end()) {
        if (hook) entries_.push_back({std::string(pattern), std::move(hook)});
    } else if (hook) {
        found->hook = std::move(hook);
    } else {
        entries_.erase(found);
    }
}

std::optional<Buffer> PathHooks::apply(std::string_view path, std::span<const std::byte> output) const {
    std::optional<Buffer> latest;
    for (const auto& [pattern, hook] : entries_)
        if (matches(pattern, path))
            if (std::optional<Buffer> made = hook(std::string(path), latest ? latest->bytes() : output))
                latest = std::move(made);
    return latest;
}

}  // namespace Mln
