// Environment variables in a manifest's paths, with the shell's meaning.
#include <cstdlib>

#include "manifest/sections.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr int most_nesting = 16;

/// The position of the brace that closes the `${` with which `text` starts.
size_t closing_brace(std::string_view text, const Entry& entry) {
    int depth = 0;
    for (size_t i = 0; i < text.size() && depth <= most_nesting; ++i) {
        if (text.substr(i).starts_with("${")) ++depth;
        if (text[i] == '}' && --depth == 0) return i;
    }
    entry.fail("a ${ in " + entry.name + " is not closed", "write ${NAME} or ${NAME:-fallback}");
}

std::string expand(std::string_view text, const Entry& entry);

/// `reference` is what stands between the braces.
std::string value_of(std::string_view reference, const Entry& entry) {
    const size_t separator = reference.find(":-");
    const std::string name(reference.substr(0, separator));
    if (!is_identifier(name))
        entry.fail(quote(name) + " is not the name of an environment variable", "write ${NAME} or ${NAME:-fallback}");
    if (const char* value = std::getenv(name.c_str()); value && *value) return value;
    if (separator == std::string_view::npos)
        entry.fail(fmt::format("the environment variable {} is not set", name),
                   fmt::format("set it, or give a fallback as in ${{{}:-.}}", name));
    return expand(reference.substr(separator + 2), entry);
}

std::string expand(std::string_view text, const Entry& entry) {
    std::string expanded;
    for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
        expanded += text.substr(0, start);
        text.remove_prefix(start);
        const size_t end = closing_brace(text, entry);
        expanded += value_of(text.substr(2, end - 2), entry);
        text.remove_prefix(end + 1);
    }
    expanded += text;
    return expanded == "~" || expanded.starts_with("~/") ? value_of("HOME", entry) + expanded.substr(1) : expanded;
}

}  // namespace

std::string read_expanded(const Entry& entry) {
    return expand(entry.string(), entry);
}

}  // namespace Mln
