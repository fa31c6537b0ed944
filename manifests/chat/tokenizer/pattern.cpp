// Runs Oniguruma's expressions on PCRE2, as far as the two can be made to agree.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cctype>
#include <limits>
#include <new>
#include <stdexcept>

#include "unicode.hpp"

namespace {

[[noreturn]] void unsupported(std::string_view construct) {
    throw std::runtime_error("\"" + std::string(construct) + "\" is not supported in a regular expression");
}

[[noreturn]] void fail(int status) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(status, message.data(), message.size());
    throw std::runtime_error("a regular expression failed: " + std::string(reinterpret_cast<char*>(message.data())));
}

/// Takes the escape off the front of `rest`, and gives PCRE2's for it.
std::string take_escape(std::string_view& rest) {
    const bool is_property = rest.starts_with("\\p{") || rest.starts_with("\\P{");
    std::string escape(rest.substr(0, is_property ? rest.find('}') : 2));
    rest.remove_prefix(escape.size());
    // To PCRE2, \s includes U+180E, and a script's bare name includes the characters that scripts share.
    if (escape == "\\s") return "\\p{White_Space}";
    if (escape == "\\S") return "\\P{White_Space}";
    if (escape == "\\p{Han" || escape == "\\P{Han") return escape.substr(0, 3) + "sc:Han";
    if (is_property) {
        const std::string name = escape.substr(3);
        if (name.size() > 2 && name != "Alphabetic" && name != "Join_Control") unsupported(escape + "}");
    } else if (std::isalnum(static_cast<unsigned char>(escape.back())) &&
               std::string_view("dDfnrt").find(escape.back()) == std::string_view::npos) {
        unsupported(escape);
    }
    return escape;
}

/// Refuses what has another meaning in PCRE2: nested and intersected classes, two kinds of repeat, and flags but i.
void check_start(std::string_view rest, bool in_class) {
    if (in_class) {
        if (rest.starts_with("[") || rest.starts_with("&&")) unsupported(rest.substr(0, 2));
    } else if (rest.starts_with("{,") || rest.starts_with("(*")) {
        unsupported(rest.substr(0, 2));
    } else if (rest.starts_with("{")) {
        const size_t end = rest.find('}');
        if (end != std::string_view::npos && rest.substr(end).starts_with("}+")) unsupported(rest.substr(0, end + 2));
    } else if (rest.starts_with("(?") && !rest.starts_with("(?i:") && rest.find_first_of(":=!<>") != 2) {
        unsupported(rest.substr(0, 3));
    }
}

std::string translated(std::string_view rest) {
    std::string result;
    for (bool in_class = false; !rest.empty();) {
        if (rest.front() == '\\') {
            result += take_escape(rest);
            continue;
        }
        check_start(rest, in_class);
        in_class = in_class ? rest.front() != ']' : rest.front() == '[';
        result += rest.front();
        rest.remove_prefix(1);
    }
    return result;
}

template <typename T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
    if (!object) throw std::bad_alloc();
    return {object, release};
}

}  // namespace

struct Pattern::Code {
    std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> compiled;
    std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> limits;
};

Pattern::Pattern(std::string_view expression) {
    const std::string source = translated(expression);
    int status = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* compiled = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                         PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &status, &offset, nullptr);
    if (!compiled) fail(status);
    code_ = std::make_shared<Code>(
        Code{owned(compiled, pcre2_code_free), owned(pcre2_match_context_create(nullptr), pcre2_match_context_free)});
    // A run of blanks takes a step for each, and may be of any length.
    pcre2_set_match_limit(code_->limits.get(), std::numeric_limits<uint32_t>::max());
}

std::vector<std::string_view> Pattern::matches(std::string_view text) const {
    const auto match = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    std::vector<std::string_view> found;
    for (size_t start = 0; start < text.size();) {
        const int status = pcre2_match(code_->compiled.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                       start, PCRE2_NO_UTF_CHECK, match.get(), code_->limits.get());
        if (status == PCRE2_ERROR_NOMATCH) break;
        if (status < 0) fail(status);
        found.push_back(text.substr(bounds[0], bounds[1] - bounds[0]));
        start = bounds[1] + (found.back().empty() ? first_character(text.substr(bounds[1])).size() : 0);
    }
    return found;
}
