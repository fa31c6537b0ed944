// The parts of the loop IR's parser that its files share. No word is reserved: what follows a word decides its sense.
#pragma once

#include "loop/spelling.hpp"
#include "loop/syntax.hpp"

namespace Mln::Syntax {

/// The element types of the names read so far. Whether a name is still in scope is for the verifier to say.
struct Symbols {
    std::map<std::string, DType> buffers, variables;
};

Expr parse_expr(Lexer& lexer, const Symbols& symbols);
/// The buffer must be one of `symbols`.
Access parse_access(Lexer& lexer, const Symbols& symbols);
/// Reads a comparison of two indices, as an index that is at least 0 where it holds.
Index parse_condition(Lexer& lexer);
/// Whether a name and a square bracket come next.
bool sees_access(Lexer lexer);

/// Reads one kernel and numbers its statements, but does not verify it.
Kernel parse_kernel(Lexer& lexer);

}  // namespace Mln::Syntax
