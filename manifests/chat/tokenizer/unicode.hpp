// What the tokenizer needs to know of Unicode, from utf8proc and PCRE2.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Throws, naming the first bad byte, unless the text is UTF-8. The rest of this file takes only such text.
void require_utf8(std::string_view text);

/// Each is empty if the text is.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);
char32_t code_point(std::string_view character);

/// Normalisation form C.
std::string composed(std::string_view text);

/// A regular expression in the syntax of Oniguruma, which tokenizer.json uses. Any threads may share it.
class Pattern {
public:
    /// Throws if the expression is wrong, or has something that PCRE2 would take differently.
    explicit Pattern(std::string_view expression);

    /// From left to right, and without overlap.
    std::vector<std::string_view> matches(std::string_view text) const;
    bool occurs_in(std::string_view text) const { return !matches(text).empty(); }

private:
    struct Code;
    std::shared_ptr<const Code> code_;
};
