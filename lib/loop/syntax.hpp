// What the printers and parsers of graphs, kernels and host programs share, beyond their tokens.
#pragma once

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln::Syntax {

/// The shortest text that reads back as the same value of that type. It never looks like an integer.
std::string real_text(double value, DType dtype = DType::Float64);

/// As `real_text`, but a NaN other than the default shows the fraction of its double, as in "nan(0x8000020000000)".
/// Generated code has those bits, so kernels that differ in them must differ in their text and its hash.
std::string exact_real_text(double value, DType dtype);
double parse_exact_real(Lexer& lexer);

/// As in `["a", "b"]`.
std::string strings_text(std::span<const std::string> strings);
std::vector<std::string> parse_strings(Lexer& lexer);

/// Text made of lines and indented blocks.
class Writer {
public:
    void line(std::string_view text);
    /// Ends a paragraph, if one has begun.
    void gap();
    /// These write "head {", "} head {" and "}".
    void open(std::string_view head);
    void reopen(std::string_view head);
    void close();

    const std::string& text() const { return text_; }

private:
    std::string text_;
    size_t depth_ = 0;
};

/// Counts one level of a parser's recursion for as long as it lives. Trees are walked by recursion, so text may nest
/// them only so deep.
class Nesting {
public:
    explicit Nesting(int& depth);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

private:
    int& depth_;
};

/// Reads an integer from `low` to `high`. `what` names it in the error.
int64_t parse_integer(Lexer& lexer, std::string_view what, int64_t low, int64_t high);

/// Fails at the next word, which is none of `words`.
[[noreturn]] void fail_expected(Lexer& lexer, std::string_view what, std::span<const std::string_view> words);

/// Reads a value of an enum whose spellings are `words`, if one comes next.
template <typename Enum>
std::optional<Enum> accept_word(Lexer& lexer, std::span<const std::string_view> words) {
    const auto found = std::ranges::find_if(words, [&](std::string_view word) { return lexer.accept(word); });
    return found == words.end() ? std::nullopt : std::optional(static_cast<Enum>(found - words.begin()));
}

template <typename Enum>
Enum parse_word(Lexer& lexer, std::string_view what, std::span<const std::string_view> words) {
    if (const std::optional<Enum> value = accept_word<Enum>(lexer, words)) return *value;
    fail_expected(lexer, what, words);
}

template <typename Enum>
std::string word_of(Enum value, std::span<const std::string_view> words) {
    return std::string(words[static_cast<size_t>(value)]);
}

/// Runs `action`. An Error that has no location gets the place where `lexer` then stands.
template <typename Action>
auto located(Lexer& lexer, Action action) {
    try {
        return action();
    } catch (const Error& error) {
        const Diagnostic& cause = error.diagnostics().front();
        if (cause.location) throw;
        lexer.fail(cause.message, cause.notes);
    }
}

/// Runs `action`. An Error's message gets `subject()` put before it.
template <typename Subject, typename Action>
void about(Subject subject, Action action) {
    try {
        action();
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        cause.message = subject() + ": " + cause.message;
        throw Error(std::move(cause));
    }
}

}  // namespace Mln::Syntax
