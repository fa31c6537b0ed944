// Errors that say where, what, and what to do.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace Mln {

/// A stretch of one line of a file. Lines and columns count from 1, columns in characters.
struct Location {
    std::string file;
    int line = 0;
    int column = 0;
    int length = 1;
    std::string line_text;
};

struct Diagnostic {
    std::string message;
    std::optional<Location> location;
    std::vector<std::string> notes;
};

/// The message with its source line, caret and notes; no final newline.
std::string render(const Diagnostic& diagnostic, std::string_view severity = "error");

/// The input is at fault: exit status 1. what() is every diagnostic, rendered.
class Error : public std::runtime_error {
public:
    explicit Error(Diagnostic diagnostic);
    explicit Error(std::vector<Diagnostic> diagnostics);

    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    std::vector<Diagnostic> diagnostics_;
};

/// Throws Error. It is not inline, so that each of the many kinds of `fail` takes little code.
[[noreturn]] void throw_error(std::string message);

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// mlnc itself is at fault.
template <typename... Arguments>
[[noreturn]] void bug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw std::logic_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The candidates that `word` could be a misspelling of, nearest first.
std::vector<std::string> nearest(std::string_view word, std::span<const std::string> candidates, size_t most = 1);

/// A note that asks `did you mean "..."?`, or none if nothing is near.
std::vector<std::string> suggest(std::string_view word, std::span<const std::string> candidates);

/// The words with `separator` between them.
std::string join(std::span<const std::string> words, std::string_view separator = ", ");

/// The same for `text(item)` of each item.
template <typename Items, typename Text>
std::string join_as(const Items& items, Text text, std::string_view separator = ", ") {
    std::vector<std::string> words;
    words.reserve(std::size(items));
    for (const auto& item : items) words.emplace_back(text(item));
    return join(words, separator);
}

}  // namespace Mln
