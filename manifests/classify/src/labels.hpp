// The names of a model's classes, from the id2label of a config.json.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Takes the next string of a flat JSON object off the text. None at the object's end.
inline std::optional<std::string> take_string(std::string_view& json) {
    size_t at = json.find_first_of("\"}");
    if (at == std::string_view::npos || json[at] == '}') return std::nullopt;
    std::string text;
    for (++at; at < json.size(); ++at) {
        if (json[at] == '"') {
            json.remove_prefix(at + 1);
            return text;
        }
        const std::string_view two = json.substr(at, 2);
        if (two == "\\\"" || two == "\\\\" || two == "\\/") ++at;
        text += json[at];
    }
    return std::nullopt;
}

/// In the order of their numbers, from 0 up to the first that is missing.
inline std::vector<std::string> read_labels(std::string_view json) {
    constexpr std::string_view key = "\"id2label\"";
    const size_t start = json.find(key);
    if (start == std::string_view::npos) return {};
    json.remove_prefix(start + key.size());

    std::map<std::string, std::string> by_number;
    while (const auto number = take_string(json)) by_number[*number] = take_string(json).value_or("");
    std::vector<std::string> labels;
    for (auto found = by_number.find("0"); found != by_number.end();) {
        labels.push_back(found->second);
        found = by_number.find(std::to_string(labels.size()));
    }
    return labels;
}
