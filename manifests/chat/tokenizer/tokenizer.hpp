// Turns text into tokens as Hugging Face's byte-level BPE tokenizers do, and back.
//
//     text -> added tokens -> normal form -> normalised added tokens -> splits -> words -> merges
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpe.hpp"
#include "parts.hpp"
#include "unicode.hpp"

/// A token that is found in the text as a whole, before the text is cut into words.
struct AddedToken {
    std::string content;
    Token id = 0;
    bool special = false;
    bool single_word = false;             ///< Whether it counts only where no letter or digit touches it.
    bool lstrip = false, rstrip = false;  ///< Whether it swallows the blanks before it, and after it.
};

class AddedTokens {
public:
    void insert(AddedToken token);
    /// The longest that the text, which is not empty, starts with; or null.
    const AddedToken* at_start_of(std::string_view text) const;

private:
    std::array<std::vector<AddedToken>, 256> by_first_byte_;  ///< The longest first.
};

/// One step of cutting text into words: it cuts on both sides of each match.
struct Split {
    std::optional<Pattern> pattern;  ///< Without one, it cuts nothing.
    bool keeps_matches = true, keeps_gaps = true;
    bool adds_space = false;  ///< Before a text that does not start with one.
};

/// Any threads may share one. Failures throw std::runtime_error.
struct Tokenizer {
    struct Entry {
        std::string bytes;
        bool special = false;
    };

    /// With the tokens that the file puts around every text, such as one that marks its start.
    std::vector<Token> encode(std::string_view text) const;
    /// The parts as one text, with nothing around it.
    std::vector<Token> encode(std::span<const Part> parts) const;
    /// Null if there is no such token.
    const Entry* find(Token token) const;

    AddedTokens raw_tokens, normalized_tokens;
    bool composes = false;  ///< Whether the normal form is NFC, and not the text as it is.
    std::vector<Split> splits;
    Bpe bpe;
    std::vector<Token> before, after;
    std::vector<std::optional<Entry>> vocabulary;  ///< By id.
};

/// Each throws, naming the setting, if the file asks for anything that a Tokenizer does not do.
Tokenizer read_tokenizer_json(std::string_view json);
/// `eos_token_id`, from generation_config.json.
std::vector<Token> read_stop_tokens(std::string_view json);
