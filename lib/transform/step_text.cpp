#include "transform/step_text.hpp"

#include <limits>

#include "support/lexer.hpp"

namespace Mln {
namespace {

Parameter parse_parameter(Lexer& lexer) {
    if (lexer.accept("true")) return true;
    if (lexer.accept("false")) return false;
    if (lexer.sees("\"")) return lexer.string();
    if (lexer.sees("[")) {
        std::vector<int64_t> list;
        lexer.list("[", "]", [&] { list.push_back(lexer.integer()); });
        return list;
    }
    const Index index = lexer.index();
    if (const std::optional<int64_t> number = index.constant()) return *number;
    return index.text();
}

ElementId parse_id(Lexer& lexer) {
    lexer.accept("#");
    Lexer start = lexer;
    const int64_t id = lexer.integer();
    if (id < 0 || id > std::numeric_limits<ElementId>::max()) start.fail("no element can have this id");
    return static_cast<ElementId>(id);
}

void parse_argument(Lexer& lexer, Step& step) {
    const char next = lexer.peek();
    Lexer start = lexer;
    const std::string word = is_identifier({&next, 1}) ? lexer.identifier() : "";
    if (!word.empty() && lexer.accept("=")) {
        if (!step.parameters.emplace(word, parse_parameter(lexer)).second) start.fail(word + " is given twice");
    } else if (word.empty() || lexer.sees("#")) {
        step.subgraph.push_back({parse_id(lexer), word});
    } else {
        start.fail("expected an id or NAME=VALUE", {"write a step as in LoopTiling(7, tile_size=6)"});
    }
}

}  // namespace

Step parse_step(std::string_view text, const std::string& source) {
    Lexer lexer(text, source);
    Step step{lexer.identifier()};
    lexer.expect("(");
    lexer.accept(";");
    if (!lexer.sees(")")) parse_argument(lexer, step);
    while (lexer.accept(",") || lexer.accept(";")) parse_argument(lexer, step);
    lexer.expect(")");
    if (!lexer.at_end()) lexer.fail("expected the end of the step");
    return step;
}

}  // namespace Mln
