// Parses the expressions of kernels.
#include <cctype>
#include <charconv>

#include "loop/parse.hpp"
#include "support/limits.hpp"

namespace Mln::Syntax {
namespace {

bool is_digit(char c) {
    return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

bool sees_number(Lexer lexer) {
    lexer.accept("-");
    return is_digit(lexer.peek()) || ((lexer.sees("inf") || lexer.sees("nan")) && !sees_access(lexer));
}

int height_of(const Expr& expr) {
    int below = 0;
    for (const Expr& operand : expr.operands) below = std::max(below, height_of(operand));
    return below + 1;
}

/// Reads a name that is one of `known`.
const std::pair<const std::string, DType>& parse_name(Lexer& lexer, std::string_view what,
                                                      const std::map<std::string, DType>& known) {
    Lexer start = lexer;
    const std::string name = lexer.identifier();
    if (const auto found = known.find(name); found != known.end()) return *found;
    std::vector<std::string> names;
    names.reserve(known.size());
    for (const auto& each : known) names.push_back(each.first);
    start.fail(fmt::format("there is no {} called {}", what, name), suggest(name, names));
}

/// The integer, if the whole text is one that the type holds.
std::optional<int64_t> integer_of(std::string_view text, DType dtype) {
    int64_t value = 0;
    uint64_t magnitude = 0;
    const auto [end, error] = is_signed(dtype) ? std::from_chars(text.begin(), text.end(), value)
                                               : std::from_chars(text.begin(), text.end(), magnitude);
    if (!is_signed(dtype)) value = static_cast<int64_t>(magnitude);
    if (error != std::errc() || end != text.end() || convert(value, dtype) != Scalar(value)) return std::nullopt;
    return value;
}

class ExprParser {
public:
    ExprParser(Lexer& lexer, const Symbols& symbols) : lexer_(lexer), symbols_(symbols) {}

    Expr expr() { return infix(Precedence::Comparison); }

private:
    Expr infix(Precedence level) {
        if (level == Precedence::Prefix) return prefix();
        const auto tighter = static_cast<Precedence>(static_cast<int>(level) + 1);
        Expr left = infix(tighter);
        while (const std::optional<Op> op = accept_operator(level)) {
            std::vector<Expr> operands(2);
            operands[0] = std::move(left);
            operands[1] = infix(tighter);
            left = compute(*op, std::move(operands));
            // A chain deepens the tree without any recursion here.
            Limits::block_nesting.check(height_of(left), "this is nested too deeply");
        }
        return left;
    }

    std::optional<Op> accept_operator(Precedence level) {
        for (const Spelling& spelling : spellings)
            if (spelling.precedence == level && lexer_.accept(spelling.text)) return spelling.op;
        return std::nullopt;
    }

    Expr prefix() {
        const Nesting nesting(depth_);
        if (sees_number(lexer_)) return number();
        if (lexer_.accept("-")) return compute(Op::Neg, {prefix()});
        if (lexer_.sees("(")) return enclosed("(", ")");
        if (sees_access(lexer_)) {
            Access access = parse_access(lexer_, symbols_);
            const DType dtype = symbols_.buffers.at(access.buffer);
            return load(dtype, std::move(access));
        }
        if (lexer_.accept("true")) return constant(DType::Bool, int64_t{1});
        if (lexer_.accept("false")) return constant(DType::Bool, int64_t{0});
        lexer_.accept("$");
        if (!is_identifier(std::string(1, lexer_.peek()))) lexer_.fail("expected a value");
        Lexer start = lexer_;
        if (const std::string word = lexer_.identifier(); lexer_.sees("(")) return call(word, start);
        const auto& [name, dtype] = parse_name(start, "value", symbols_.variables);
        return variable(dtype, name);
    }

    Expr number() {
        Lexer start = lexer_;
        const std::string_view text = lexer_.number();
        const bool whole = text.find_first_not_of("-0123456789") == std::string_view::npos;
        const DType dtype = lexer_.accept(":") ? lexer_.dtype() : whole ? DType::Int64 : DType::Float32;
        if (is_float(dtype)) return constant(dtype, parse_exact_real(start));
        const std::optional<int64_t> value = integer_of(text, dtype);
        if (!value) start.fail(fmt::format("{} is not a value of {}", text, name_of(dtype)));
        return constant(dtype, *value);
    }

    Expr call(const std::string& word, Lexer& start) {
        if (word == "when") return when();
        if (word == "bitcast") {
            lexer_.expect("(");
            const DType dtype = lexer_.dtype();
            return {.op = Op::Bitcast, .dtype = dtype, .operands = {enclosed(",", ")")}};
        }
        if (word == "index") {
            lexer_.expect("(");
            Index value = lexer_.index();
            lexer_.expect(")");
            return index_value(std::move(value));
        }
        if (const std::optional<DType> dtype = parse_dtype(word))
            return {.op = Op::Cast, .dtype = *dtype, .operands = {enclosed("(", ")")}};
        const auto spelling = std::ranges::find(spellings, word, &Spelling::text);
        if (spelling == spellings.end()) start.fail(fmt::format("there is no function called {}", word));
        std::vector<Expr> operands;
        lexer_.list("(", ")", [&] { operands.push_back(expr()); });
        if (operands.size() != spelling->operand_count)
            start.fail(fmt::format("{} takes {} operand(s)", word, spelling->operand_count));
        return compute(spelling->op, std::move(operands));
    }

    Expr when() {
        Expr guarded{.op = Op::Guard};
        lexer_.list("(", ")", [&] { guarded.indices.push_back(parse_condition(lexer_)); });
        guarded.operands.push_back(enclosed("{", "}"));
        lexer_.expect("else");
        guarded.operands.push_back(enclosed("{", "}"));
        guarded.dtype = guarded.operands.front().dtype;
        return guarded;
    }

    Expr enclosed(std::string_view open, std::string_view close) {
        lexer_.expect(open);
        Expr inner = expr();
        lexer_.expect(close);
        return inner;
    }

    Lexer& lexer_;
    const Symbols& symbols_;
    int depth_ = 0;
};

}  // namespace

Expr parse_expr(Lexer& lexer, const Symbols& symbols) {
    return ExprParser(lexer, symbols).expr();
}

Access parse_access(Lexer& lexer, const Symbols& symbols) {
    return {parse_name(lexer, "buffer", symbols.buffers).first, lexer.shape()};
}

Index parse_condition(Lexer& lexer) {
    const Index left = lexer.index();
    if (lexer.accept(">=")) return left - lexer.index();
    if (lexer.accept("<=")) return lexer.index() - left;
    if (lexer.accept(">")) return left - lexer.index() - 1;
    if (lexer.accept("<")) return lexer.index() - left - 1;
    lexer.fail("expected >=, <=, > or <");
}

bool sees_access(Lexer lexer) {
    if (!is_identifier(std::string(1, lexer.peek()))) return false;
    lexer.identifier();
    return lexer.sees("[");
}

}  // namespace Mln::Syntax
