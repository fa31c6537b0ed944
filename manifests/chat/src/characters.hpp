// Makes whole characters of a stream of bytes, since a token may end within one.
#pragma once

#include <string>
#include <string_view>

class Characters {
public:
    /// The characters that these bytes complete. What cannot be UTF-8 becomes U+FFFD, one for each broken start.
    std::string add(std::string_view bytes) {
        std::string whole;
        for (const char byte : bytes) {
            if (!continues(byte)) whole += finish();
            begun_ += byte;
            if (length() == 0) whole += finish();
            if (begun_.empty() || begun_.size() < length()) continue;
            whole += begun_;
            begun_.clear();
        }
        return whole;
    }

    /// U+FFFD if a character has begun, and otherwise nothing.
    std::string finish() {
        const bool has_begun = !begun_.empty();
        begun_.clear();
        return has_begun ? "\uFFFD" : "";
    }

private:
    unsigned char lead() const { return begun_.empty() ? 0 : begun_.front(); }

    /// Of the character that has begun; 0 if none begins so.
    size_t length() const {
        return lead() < 0x80 ? 1 : lead() < 0xC2 ? 0 : lead() < 0xE0 ? 2 : lead() < 0xF0 ? 3 : lead() < 0xF5 ? 4 : 0;
    }

    /// The second byte also rules out overlong forms, surrogates, and what lies beyond U+10FFFF.
    bool continues(unsigned char byte) const {
        const unsigned char first = begun_.size() == 1 ? lead() : 0;
        return byte >= (first == 0xE0   ? 0xA0
                        : first == 0xF0 ? 0x90
                                        : 0x80) &&
               byte <= (first == 0xED   ? 0x9F
                        : first == 0xF4 ? 0x8F
                                        : 0xBF);
    }

    std::string begun_;
};
