// Characters and their normal form, by utf8proc.
#include "unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <tuple>

namespace {

/// The length of the first character, or a negative number if it is not UTF-8.
ptrdiff_t read_character(std::string_view text, int32_t& code) {
    return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
}

/// Form D. utf8proc would order the marks itself, but in quadratic time.
std::vector<int32_t> decomposed(std::string_view text) {
    struct Placed {
        size_t starters;  ///< Up to this one. Marks move only between two of those.
        int combining_class;
        size_t index;
        int32_t code;
    };
    std::vector<Placed> placed;
    for (size_t starters = 0; !text.empty();) {
        int32_t character = 0;
        text.remove_prefix(read_character(text, character));
        std::array<int32_t, 4> parts{};  // Unicode has no longer canonical decomposition.
        const ptrdiff_t count =
            utf8proc_decompose_char(character, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
        for (ptrdiff_t i = 0; i < count; ++i) {
            const int combining_class = utf8proc_get_property(parts.at(i))->combining_class;
            starters += combining_class == 0;
            placed.push_back({starters, combining_class, placed.size(), parts.at(i)});
        }
    }
    std::ranges::sort(placed, {}, [](const Placed& p) { return std::tuple(p.starters, p.combining_class, p.index); });
    std::vector<int32_t> codes(placed.size());
    std::ranges::transform(placed, codes.begin(), &Placed::code);
    return codes;
}

std::string compose(std::vector<int32_t> codes) {
    const ptrdiff_t count = std::ssize(codes);
    codes.push_back(0);  // utf8proc writes the text over the codes, and a zero after it.
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    const auto size = static_cast<size_t>(utf8proc_reencode(codes.data(), count, options));
    return {reinterpret_cast<const char*>(codes.data()), size};
}

}  // namespace

void require_utf8(std::string_view text) {
    for (size_t offset = 0; offset < text.size();) {
        int32_t code = 0;
        const ptrdiff_t length = read_character(text.substr(offset), code);
        if (length < 0)
            throw std::runtime_error("the text is not UTF-8 at byte " + std::to_string(offset) +
                                     "; convert it to UTF-8 first");
        offset += length;
    }
}

std::string_view first_character(std::string_view text) {
    int32_t code = 0;
    return text.substr(0, text.empty() ? 0 : read_character(text, code));
}

std::string_view last_character(std::string_view text) {
    size_t start = text.empty() ? 0 : text.size() - 1;
    while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
    return text.substr(start);
}

char32_t code_point(std::string_view character) {
    int32_t code = 0;
    read_character(character, code);
    return code;
}

std::string composed(std::string_view text) {
    // This vowel composes with nothing, but utf8proc 2.8 loses it after a Hangul syllable. So it starts a new stretch.
    constexpr std::string_view lost_vowel = "\u11A7";
    std::string result;
    while (!text.empty()) {
        const std::string_view stretch = text.substr(0, text.find(lost_vowel, 1));
        result += compose(decomposed(stretch));
        text.remove_prefix(stretch.size());
    }
    return result;
}
