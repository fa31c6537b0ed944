#include "loop/syntax.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "loop/expr.hpp"
#include "support/limits.hpp"

namespace Mln::Syntax {
namespace {

constexpr uint64_t fraction_mask = (uint64_t{1} << 52) - 1, default_nan_fraction = uint64_t{1} << 51;

/// The number of fewest digits that `convert` rounds to `value`.
double fewest_digits(double value, DType dtype) {
    if (dtype == DType::Float64 || !std::isfinite(value)) return value;
    for (int decimals = 0; decimals < std::numeric_limits<float>::max_digits10; ++decimals) {
        std::array<char, 32> text{};
        const auto written = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, decimals);
        double candidate = 0;
        std::from_chars(text.data(), written.ptr, candidate);
        if (convert(candidate, dtype) == Scalar(value)) return candidate;
    }
    return value;
}

}  // namespace

std::string real_text(double value, DType dtype) {
    const std::string text = fmt::format("{}", fewest_digits(value, dtype));
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string exact_real_text(double value, DType dtype) {
    const std::string text = real_text(value, dtype);
    const uint64_t fraction = std::bit_cast<uint64_t>(value) & fraction_mask;
    return std::isnan(value) && fraction != default_nan_fraction ? fmt::format("{}({:#x})", text, fraction) : text;
}

double parse_exact_real(Lexer& lexer) {
    Lexer start = lexer;
    const std::string_view text = Lexer(lexer).number();
    const double value = lexer.real();  // It passes over a NaN's parentheses.
    const size_t open = text.find("(0x");
    if (open == std::string_view::npos) return value;
    uint64_t fraction = 0;
    const char* close = &text.back();
    if (std::from_chars(&text[open + 3], close, fraction, 16).ptr != close || fraction == 0 || fraction > fraction_mask)
        start.fail(fmt::format("the fraction of a NaN must be from 0x1 to {:#x}", fraction_mask));
    return std::bit_cast<double>((std::bit_cast<uint64_t>(value) & ~fraction_mask) | fraction);
}

std::string strings_text(std::span<const std::string> strings) {
    return "[" + join_as(strings, quote) + "]";
}

std::vector<std::string> parse_strings(Lexer& lexer) {
    std::vector<std::string> strings;
    lexer.list("[", "]", [&] { strings.push_back(lexer.string()); });
    return strings;
}

void Writer::line(std::string_view text) {
    text_.append(2 * depth_, ' ').append(text) += '\n';
}

void Writer::gap() {
    if (!text_.empty() && !text_.ends_with("{\n") && !text_.ends_with("\n\n")) text_ += '\n';
}

void Writer::open(std::string_view head) {
    line(fmt::format("{} {{", head));
    ++depth_;
}

void Writer::reopen(std::string_view head) {
    --depth_;
    open(head.empty() ? "}" : fmt::format("}} {}", head));
}

void Writer::close() {
    --depth_;
    line("}");
}

Nesting::Nesting(int& depth) : depth_(depth) {
    Limits::block_nesting.check(depth_ + 1, "this is nested too deeply");
    ++depth_;
}

int64_t parse_integer(Lexer& lexer, std::string_view what, int64_t low, int64_t high) {
    Lexer start = lexer;
    const int64_t value = lexer.integer();
    if (value < low || value > high)
        start.fail(fmt::format("{} must be from {} to {}, not {}", what, low, high, value));
    return value;
}

void fail_expected(Lexer& lexer, std::string_view what, std::span<const std::string_view> words) {
    const bool sees_word = is_identifier(std::string(1, lexer.peek()));
    const std::vector<std::string> choices(words.begin(), words.end());
    std::vector<std::string> notes =
        sees_word ? suggest(Lexer(lexer).identifier(), choices) : std::vector<std::string>();
    if (notes.empty()) notes.push_back("the choices are " + join(choices));
    lexer.fail(fmt::format("expected {}", what), std::move(notes));
}

}  // namespace Mln::Syntax
