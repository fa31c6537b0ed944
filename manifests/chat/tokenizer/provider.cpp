// The functions that the tokenizer gives orchestration and the calling program. Tokens are int64_t, one after another.
#include <mln/sdk/native.hpp>

#include <stdexcept>

#include "tokenizer.hpp"

using Mln::Buffer;

class Provider {
public:
    explicit Provider(const Mln::Sdk::Native::Assets& assets)
        : tokenizer_(read_tokenizer_json(assets.asset("tokenizer.json"))),
          stop_tokens_(read_stop_tokens(assets.find_asset("generation_config.json").value_or("{}"))) {}

    Buffer encode(const Buffer& text) const { return Buffer::of(tokenizer_.encode(text.text())); }

    Buffer encode_parts(const Buffer& input) const {
        const std::optional<std::vector<Part>> parts = unpacked(input.text());
        if (!parts) throw std::runtime_error("the input ends within a part");
        return Buffer::of(tokenizer_.encode(*parts));
    }

    Buffer decode(const Buffer& tokens) const {
        Buffer bytes;
        for (const Token token : tokens_in(tokens)) {
            const Tokenizer::Entry* entry = tokenizer_.find(token);
            if (!entry) throw std::runtime_error("tokenizer.json has no token " + std::to_string(token));
            bytes.append(entry->bytes);
        }
        return bytes;
    }

    /// Leaves out special tokens, and the numbers by which a model's table is longer than the vocabulary.
    Buffer decode_visible(const Buffer& tokens) const {
        Buffer bytes;
        for (const Token token : tokens_in(tokens))
            if (const Tokenizer::Entry* entry = tokenizer_.find(token); entry && !entry->special)
                bytes.append(entry->bytes);
        return bytes;
    }

    /// The special token of this spelling, or no bytes if there is none.
    Buffer special(const Buffer& spelling) const {
        const std::vector<Token> tokens = tokenizer_.encode(std::array{Part{spelling.text()}});
        return tokens.size() == 1 && tokenizer_.find(tokens[0])->special ? Buffer::of(tokens) : Buffer();
    }

    Buffer stop_tokens(const Buffer& /*nothing*/) const { return Buffer::of(stop_tokens_); }

private:
    static std::span<const Token> tokens_in(const Buffer& input) {
        if (input.size() % sizeof(Token) != 0)
            throw std::runtime_error("a token takes 8 bytes, but the input has " + std::to_string(input.size()));
        return input.values<Token>();
    }

    Tokenizer tokenizer_;
    std::vector<Token> stop_tokens_;
};

PUBLISH(encode, &Provider::encode)
PUBLISH(encode_parts, &Provider::encode_parts)
PUBLISH(decode, &Provider::decode)
PUBLISH(decode_visible, &Provider::decode_visible)
PUBLISH(special, &Provider::special)
PUBLISH(stop_tokens, &Provider::stop_tokens)
