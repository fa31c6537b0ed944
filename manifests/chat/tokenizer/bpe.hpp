// Byte-pair encoding: a word starts as its bytes, and neighbours merge in the order that the model has learnt.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "parts.hpp"

struct Bpe {
    struct Merge {
        uint32_t rank;  ///< The lowest goes first.
        uint32_t result;
    };

    static uint64_t pair(uint64_t left, uint64_t right) { return left << 32 | right; }

    /// Appends the word's tokens, in time n log n.
    void encode(std::string_view word, std::vector<Token>& tokens) const;

    std::array<std::optional<uint32_t>, 256> byte_tokens;
    std::unordered_map<uint64_t, Merge> merges;  ///< By `pair`.
    /// Stands for a byte that has no token. Without it, such a byte is left out.
    std::optional<uint32_t> unknown;
    bool fuse_unknown = false;  ///< Whether one stands for a whole run of them.
    /// Words that are one token, whatever the merges would make of them.
    std::unordered_map<std::string, uint32_t> whole_words;
};
