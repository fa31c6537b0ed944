#include "support/lexer.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/limits.hpp"

namespace Mln {
namespace {

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// How deep atoms lie within atoms.
int nesting_of(const Index& index) {
    int nesting = 0;
    for (const Index::Term& term : index.terms())
        for (const AtomRef& atom : term.factors)
            nesting = std::max({nesting, 1 + nesting_of(atom->left), 1 + nesting_of(atom->right)});
    return nesting;
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {}

void Lexer::skip_blanks() {
    while (position_ < text_.size()) {
        if (text_.substr(position_).starts_with("//"))
            position_ = std::min(text_.find('\n', position_), text_.size());
        else if (std::isspace(static_cast<unsigned char>(text_[position_])))
            ++position_;
        else
            break;
    }
}

bool Lexer::at_end() {
    skip_blanks();
    return position_ == text_.size();
}

char Lexer::peek() {
    return at_end() ? '\0' : text_[position_];
}

bool Lexer::sees(std::string_view token) {
    skip_blanks();
    const std::string_view rest = text_.substr(position_);
    if (!rest.starts_with(token)) return false;
    return rest.size() == token.size() || !is_word_character(token.back()) || !is_word_character(rest[token.size()]);
}

bool Lexer::accept(std::string_view token) {
    if (!sees(token)) return false;
    position_ += token.size();
    return true;
}

void Lexer::expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("expected \"{}\"", token));
}

std::string Lexer::identifier() {
    if (!is_word_character(peek()) || is_digit(peek())) fail("expected a name");
    const size_t start = position_;
    while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
    return std::string(text_.substr(start, position_ - start));
}

int64_t Lexer::integer() {
    skip_blanks();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("expected an integer that fits 64 bits");
    position_ = end - text_.data();
    return value;
}

std::string_view Lexer::number() {
    skip_blanks();
    const size_t start = position_;
    real();
    return text_.substr(start, position_ - start);
}

double Lexer::real() {
    skip_blanks();
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("expected a number");
    position_ = end - text_.data();
    return value;
}

std::string Lexer::string() {
    expect("\"");
    std::string value;
    while (position_ < text_.size() && text_[position_] != '\n') {
        char c = text_[position_++];
        if (c == '"') return value;
        if (c == '\\' && position_ < text_.size()) {
            c = text_[position_++];
            if (c == 'x') {
                const std::string_view digits = text_.substr(position_, 2);
                unsigned char byte = 0;
                if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.data() + 2)
                    fail("expected two hexadecimal digits");
                position_ += 2;
                c = static_cast<char>(byte);
            }
        }
        value += c;
    }
    --position_;
    fail("this string has no closing quote");
}

Index Lexer::index_factor() {
    if (is_digit(peek())) return integer();
    Limits::written_nesting.check(++nesting_, "this expression is nested too deeply");
    Index value;
    if (accept("-")) {
        value = -index_factor();
    } else if (accept("(")) {
        value = index();
        expect(")");
    } else if (const std::string name = identifier(); (name == "min" || name == "max") && accept("(")) {
        const Index left = index();
        expect(",");
        value = name == "min" ? min(left, index()) : max(left, index());
        expect(")");
    } else {
        value = Index::variable(name);
    }
    --nesting_;
    return value;
}

Index Lexer::index_term() {
    Index value = index_factor();
    for (int length = 1; sees("*") || sees("/") || sees("%"); ++length) {
        const char operation = text_[position_++];
        const Index operand = index_factor();
        if (operation == '*')
            Limits::written_terms.check(value.terms().size() * operand.terms().size(),
                                        "this product has too many terms");
        value = operation == '*' ? value * operand : operation == '/' ? value / operand : value % operand;
        // A chain nests without parentheses, and each of its operands may be a chain too.
        Limits::written_nesting.check(std::max(length, nesting_of(value)), "this expression is nested too deeply");
    }
    return value;
}

Index Lexer::index() {
    std::vector<Index::Term> terms;  // Sorted once, at the end.
    const auto add = [&](const Index& part) { terms.insert(terms.end(), part.terms().begin(), part.terms().end()); };
    add(index_term());
    while (true) {
        if (accept("+"))
            add(index_term());
        else if (!sees("->") && accept("-"))
            add(-index_term());
        else
            return Index(std::move(terms));
    }
}

Shape Lexer::shape() {
    Shape shape;
    list("[", "]", [&] { shape.push_back(index()); });
    return shape;
}

DType Lexer::dtype() {
    Lexer start = *this;
    const std::string name = identifier();
    const std::optional<DType> dtype = parse_dtype(name);
    if (!dtype) start.fail(fmt::format("\"{}\" is not an element type", name));
    return *dtype;
}

Dimension Lexer::dimension() {
    Lexer start = *this;
    Dimension dimension{identifier()};
    expect("in");
    dimension.min = integer();
    expect("..");
    dimension.max = integer();
    if (accept("multiple_of")) dimension.multiple_of = integer();
    dimension.found = accept("found");
    if (dimension.min < 0 || dimension.min > dimension.max || dimension.multiple_of < 1)
        start.fail(fmt::format("dimension {} has no valid value", dimension.name));
    return dimension;
}

void Lexer::list(std::string_view open, std::string_view close, const std::function<void()>& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(","));
    expect(close);
}

Location Lexer::location() {
    skip_blanks();
    const std::string_view before = text_.substr(0, position_);
    const size_t start = before.rfind('\n') + 1;
    const std::string_view line = text_.substr(start, text_.find_first_of("\r\n", start) - start);
    const std::string_view rest = text_.substr(position_);
    const auto characters =
        std::ranges::count_if(before.substr(start), [](char byte) { return (byte & 0xC0) != 0x80; });
    return {file_, static_cast<int>(std::ranges::count(before, '\n') + 1), static_cast<int>(characters + 1),
            std::max(1, static_cast<int>(std::ranges::find_if_not(rest, is_word_character) - rest.begin())),
            std::string(line)};
}

void Lexer::fail(std::string message, std::vector<std::string> notes) {
    throw Error(Diagnostic{std::move(message), location(), std::move(notes)});
}

std::string quote(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') quoted += '\\';
        if (std::iscntrl(static_cast<unsigned char>(c)))
            quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
        else
            quoted += c;
    }
    return quoted + '"';
}

bool is_identifier(std::string_view text) {
    return make_identifier(text) == text;
}

std::string make_identifier(std::string_view text) {
    std::string name = text.empty() || is_digit(text.front()) ? "_" : "";
    for (const char c : text) name += is_word_character(c) ? c : '_';
    return name;
}

std::string text_of(const Dimension& dimension) {
    std::string text = fmt::format("{} in {}..{}", dimension.name, dimension.min, dimension.max);
    if (dimension.multiple_of != 1) text += fmt::format(" multiple_of {}", dimension.multiple_of);
    return dimension.found ? text + " found" : text;
}

Index parse_index(std::string_view text) {
    Lexer lexer(text);
    Index index = lexer.index();
    if (!lexer.at_end()) lexer.fail("expected the end of the expression");
    return index;
}

}  // namespace Mln
