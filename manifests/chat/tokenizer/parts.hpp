// What the tokenizer and its callers share: tokens, and texts of which only some parts may hold special tokens.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// An id, of the type that language models take.
using Token = int64_t;

struct Part {
    std::string_view text;
    bool literal = false;  ///< Whether the spelling of a special token is only text here.
};

/// The input of `encode_parts`: for each, its size as a uint32_t, a byte that is 1 if it is literal, and its text.
inline std::string packed(std::span<const Part> parts) {
    std::string bytes;
    for (const Part& part : parts) {
        const auto size = static_cast<uint32_t>(part.text.size());
        bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
        bytes.append(1, part.literal ? '\1' : '\0').append(part.text);
    }
    return bytes;
}

/// Nothing if the bytes are not whole parts.
inline std::optional<std::vector<Part>> unpacked(std::string_view bytes) {
    std::vector<Part> parts;
    while (!bytes.empty()) {
        uint32_t size = 0;
        constexpr size_t header = sizeof size + 1;
        if (bytes.size() < header) return std::nullopt;
        std::memcpy(&size, bytes.data(), sizeof size);
        if (bytes.size() - header < size) return std::nullopt;
        parts.push_back({bytes.substr(header, size), bytes[sizeof size] != 0});
        bytes.remove_prefix(header + size);
    }
    return parts;
}
