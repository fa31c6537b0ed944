// Runs of tokens, and the buffers that they travel in.
#pragma once

#include <mln/sdk/orchestration.hpp>

#include <span>
#include <string>
#include <vector>

#include "../tokenizer/parts.hpp"

using Mln::Buffer;
using Mln::Runtime::Session;
using Tokens = std::vector<Token>;

inline Tokens tokens_in(const Buffer& buffer) {
    const std::span<const Token> tokens = buffer.values<Token>();
    return {tokens.begin(), tokens.end()};
}

/// None if the session has no such value.
inline Tokens tokens_in_value(const Session& session, const std::string& name) {
    const Buffer value = session.value(name).value_or(Buffer());
    if (value.size() % sizeof(Token) != 0)
        session.refuse("the value \"" + name + "\" does not hold tokens of 8 bytes each; erase it");
    return tokens_in(value);
}

inline Tokens joined(Tokens first, const Tokens& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}
