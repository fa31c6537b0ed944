// Making texts with a fault in them, and expecting the Error that a parser gives for each.
#pragma once

#include "support/error_of.hpp"

namespace Mln {

/// A text with one fault, and a part of the message that it must get.
struct FaultyText {
    std::string text;
    std::string message;
};

template <typename Parse>
void expect_faults(Parse parse, const std::vector<FaultyText>& faults) {
    for (const FaultyText& fault : faults)
        EXPECT_THAT(message_of([&] { parse(fault.text); }), testing::HasSubstr(fault.message))
            << fault.text.substr(0, 400);
}

/// Each proper prefix of the text must parse or get an Error. Returns how many get one.
template <typename Parse>
size_t refused_prefixes(Parse parse, const std::string& text) {
    size_t refused = 0;
    for (size_t length = 0; length < text.size(); ++length)
        refused += message_of([&] { parse(text.substr(0, length)); }) != "no error" ? 1 : 0;
    return refused;
}

inline std::string repeated(const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
}

}  // namespace Mln
