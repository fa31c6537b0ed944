// The tokens that every text form shares, and the parser for symbolic integers.
#pragma once

#include "support/diagnostic.hpp"
#include "support/ranges.hpp"

namespace Mln {

/// A cursor over text. Blanks, line ends and `//` comments separate tokens. Faults throw Error with their location.
/// Copy it to look ahead. The text must outlive it.
class Lexer {
public:
    explicit Lexer(std::string_view text, std::string file = "<text>");

    bool at_end();
    /// Whether `token`, a word or punctuation, comes next. A word does not match the start of a longer one.
    bool sees(std::string_view token);
    bool accept(std::string_view token);
    void expect(std::string_view token);
    /// The next character, or 0 at the end.
    char peek();

    /// Letters, digits and underscores, not starting with a digit.
    std::string identifier();
    int64_t integer();
    /// The text of a decimal number with optional sign, fraction and exponent, or of inf or nan.
    std::string_view number();
    double real();
    /// A string as `quote` writes it.
    std::string string();
    Index index();
    /// A list of indices in square brackets.
    Shape shape();
    DType dtype();
    /// A dimension as `text_of` writes it.
    Dimension dimension();

    /// Reads `open item, item, ... close`.
    void list(std::string_view open, std::string_view close, const std::function<void()>& item);

    /// Where the next token is.
    Location location();
    [[noreturn]] void fail(std::string message, std::vector<std::string> notes = {});

private:
    void skip_blanks();
    Index index_term();
    Index index_factor();

    std::string_view text_;
    std::string file_;
    size_t position_ = 0;
    int nesting_ = 0;
};

/// In double quotes, with `\"`, `\\`, and `\xHH` for control characters.
std::string quote(std::string_view text);
bool is_identifier(std::string_view text);
/// Puts an underscore for each character that a C identifier cannot have, and before a leading digit.
std::string make_identifier(std::string_view text);
/// As in "batch in 1..256", "h in 32..960 multiple_of 32" or "hits in 0..99 found". Both ends are included.
std::string text_of(const Dimension& dimension);
/// Parses a whole string as an index.
Index parse_index(std::string_view text);

}  // namespace Mln
