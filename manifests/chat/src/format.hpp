// Writes messages as the model was trained to read them. The package's variables say how.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "tokens.hpp"

namespace Format {

/// Such as "<|im_start|>{role}\n{content}<|im_end|>\n".
constexpr std::string_view message = CHAT_MESSAGE, opening = CHAT_OPENING;
constexpr std::string_view role_mark = "{role}", content_mark = "{content}";
static_assert(message.find(role_mark) < message.find(content_mark) && message.find(content_mark) < message.size(),
              "the variable `message` must have {role}, and after it {content}");

constexpr std::string_view footer = message.substr(message.find(content_mark) + content_mark.size());

inline std::string header(std::string_view role) {
    std::string text(message.substr(0, message.find(content_mark)));
    return text.replace(text.find(role_mark), role_mark.size(), role);
}

inline Tokens encode(Session& session, std::initializer_list<Part> parts) {
    return tokens_in(session.invoke("tokenizer.encode_parts", packed(parts)));
}

/// What comes before the first turn. An empty system prompt gives no message.
inline Tokens preamble(Session& session, std::string_view system) {
    if (system.empty()) return encode(session, {{opening}});
    return encode(session, {{opening}, {header("system")}, {system, true}, {footer}});
}

/// A turn as far as where the model goes on.
inline Tokens question(Session& session, std::string_view asked) {
    return encode(session, {{header("user")}, {asked, true}, {footer}, {header("assistant")}});
}

inline Tokens turn(Session& session, std::string_view asked, std::string_view answer) {
    return encode(session,
                  {{header("user")}, {asked, true}, {footer}, {header("assistant")}, {answer, true}, {footer}});
}

/// The tokens that a piece of the format spells in angle brackets. It refuses a tokenizer that lacks one.
inline Tokens special_tokens(Session& session, std::string_view text) {
    Tokens tokens;
    for (size_t start = 0, end = 0; (end = text.find('>', start = text.find('<', end))) < text.size();) {
        const std::string spelling(text.substr(start, end + 1 - start));
        const Buffer token = session.invoke("tokenizer.special", spelling);
        if (token.empty())
            session.refuse("the chat format has " + spelling + ", which is not a special token in tokenizer.json; " +
                           "set the variables `message` and `opening` to this model's format");
        tokens.push_back(token.read<Token>());
    }
    return tokens;
}

/// Those of generation_config.json, and the one that ends a message. This also checks the whole format.
inline Tokens stop_tokens(Session& session) {
    special_tokens(session, opening);
    special_tokens(session, message);
    Tokens stops = tokens_in(session.invoke("tokenizer.stop_tokens"));
    if (const Tokens ends = special_tokens(session, footer); !ends.empty()) stops.push_back(ends.front());
    return stops;
}

}  // namespace Format
