// The way from text to tokens.
#include "tokenizer.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

namespace {

constexpr size_t longest_text = size_t{1} << 30;  // Positions in a word have 32 bits, and NFC can triple a text.

/// A text that knows which of its bytes come from literal parts.
struct Text {
    std::string bytes;
    std::string literal;  ///< A 1 or a 0 for each byte.

    void append(const Part& part) {
        bytes += part.text;
        literal.append(part.text.size(), static_cast<char>(part.literal));
    }

    Text between(size_t start, size_t end) const {
        return {bytes.substr(start, end - start), literal.substr(start, end - start)};
    }

    bool has_literal(size_t start, size_t end) const {
        return std::string_view(literal).substr(start, end - start).find('\1') != std::string_view::npos;
    }
};

Text composed(const Text& text) {
    Text result;
    for (size_t start = 0, end = 0; start < text.bytes.size(); start = end) {
        const bool literal = text.literal[start] != 0;
        end = std::min(text.literal.find(static_cast<char>(!literal), start), text.bytes.size());
        result.append({::composed(std::string_view(text.bytes).substr(start, end - start)), literal});
    }
    return result;
}

bool is_blank(std::string_view character) {
    static const Pattern blank(R"(\s)");
    return blank.occurs_in(character);
}

bool is_in_words(std::string_view character) {
    static const Pattern word(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
    return word.occurs_in(character);
}

std::string_view without_last_blanks(std::string_view text) {
    while (is_blank(last_character(text))) text.remove_suffix(last_character(text).size());
    return text;
}

std::string_view without_first_blanks(std::string_view text) {
    while (is_blank(first_character(text))) text.remove_prefix(first_character(text).size());
    return text;
}

class Encoder {
public:
    Encoder(const Tokenizer& tokenizer, std::vector<Token>& tokens) : tokenizer_(tokenizer), tokens_(tokens) {}

    void encode(const Text& text) {
        around(tokenizer_.raw_tokens, text, [&](const Text& raw) {
            around(tokenizer_.normalized_tokens, tokenizer_.composes ? composed(raw) : raw,
                   [&](const Text& normal) { split(normal.bytes, tokenizer_.splits); });
        });
    }

private:
    /// Takes the added tokens, and hands on what lies between them.
    void around(const AddedTokens& added, const Text& text, const std::function<void(const Text&)>& encode_gap) {
        const std::string_view all = text.bytes;
        size_t done = 0;
        for (size_t start = 0, end = 0; start < all.size(); start = end) {
            const AddedToken* token = added.at_start_of(all.substr(start));
            end = start + (token ? token->content.size() : 1);
            if (!token || (token->special && text.has_literal(start, end))) continue;
            const std::string_view before = all.substr(0, start), after = all.substr(end);
            if (token->single_word && (is_in_words(last_character(before)) || is_in_words(first_character(after))))
                continue;
            const std::string_view gap = before.substr(std::min(done, start));
            const size_t kept = (token->lstrip ? without_last_blanks(gap) : gap).size();
            if (kept > 0) encode_gap(text.between(done, done + kept));
            tokens_.push_back(token->id);
            done = all.size() - (token->rstrip ? without_first_blanks(after) : after).size();
        }
        if (done < all.size()) encode_gap(text.between(done, all.size()));
    }

    void split(std::string_view text, std::span<const Split> steps) {
        if (text.empty()) return;
        if (steps.empty()) return tokenizer_.bpe.encode(text, tokens_);
        const Split& step = steps.front();
        std::string spaced;
        if (step.adds_space && !text.starts_with(' ')) text = spaced.assign(" ").append(text);
        size_t done = 0;
        for (const std::string_view match :
             step.pattern ? step.pattern->matches(text) : std::vector<std::string_view>()) {
            const size_t start = match.data() - text.data();
            if (step.keeps_gaps) split(text.substr(done, start - done), steps.subspan(1));
            if (step.keeps_matches) split(match, steps.subspan(1));
            done = start + match.size();
        }
        if (step.keeps_gaps) split(text.substr(done), steps.subspan(1));
    }

    const Tokenizer& tokenizer_;
    std::vector<Token>& tokens_;
};

}  // namespace

void AddedTokens::insert(AddedToken token) {
    std::vector<AddedToken>& rivals = by_first_byte_[static_cast<unsigned char>(token.content.at(0))];
    const auto shorter = [&](const AddedToken& rival) { return rival.content.size() < token.content.size(); };
    const auto place = std::ranges::find_if(rivals, shorter);
    rivals.insert(place, std::move(token));
}

const AddedToken* AddedTokens::at_start_of(std::string_view text) const {
    for (const AddedToken& token : by_first_byte_[static_cast<unsigned char>(text.front())])
        if (text.starts_with(token.content)) return &token;
    return nullptr;
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
    std::vector<Token> tokens = encode(std::array{Part{text}});
    tokens.insert(tokens.begin(), before.begin(), before.end());
    tokens.insert(tokens.end(), after.begin(), after.end());
    return tokens;
}

std::vector<Token> Tokenizer::encode(std::span<const Part> parts) const {
    Text text;
    for (const Part& part : parts) {
        if (text.bytes.size() + part.text.size() > longest_text)
            throw std::runtime_error("the text is longer than 1 GiB; encode it in pieces");
        require_utf8(part.text);
        text.append(part);
    }
    std::vector<Token> tokens;
    Encoder(*this, tokens).encode(text);
    return tokens;
}

const Tokenizer::Entry* Tokenizer::find(Token token) const {
    return token >= 0 && token < std::ssize(vocabulary) && vocabulary[token] ? &*vocabulary[token] : nullptr;
}
