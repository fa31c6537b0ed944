// A place in a JSON file, which names itself in errors.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// An object that the parser only appends to. Keeping a vocabulary sorted would take much of the time to load.
template <typename Key, typename Value, typename... Rest>
struct Members : nlohmann::ordered_map<Key, Value, Rest...> {
    using nlohmann::ordered_map<Key, Value, Rest...>::ordered_map;

    Value& operator[](const Key& key) { return this->emplace_back(key, Value()).second; }
};

using Json = nlohmann::basic_json<Members>;

/// One that is missing counts as null. The parsed file must outlive it.
class Setting {
public:
    static Json parse(std::string_view text, const std::string& file) {
        try {
            return Json::parse(text);
        } catch (const Json::exception& error) {
            throw std::runtime_error(file + " is not JSON: " + error.what());
        }
    }

    Setting(const Json& root, const std::string& file) : Setting(&root, file + ": ") {}

    Setting operator[](const std::string& key) const {
        static const Json missing;
        const Json* found = &missing;
        if (is_set())
            for (const auto& [name, value] : object())
                if (name == key) found = &value;
        return {found, path_ + (path_.ends_with(' ') ? "" : ".") + key};
    }

    Setting item(size_t index) const { return {&array().at(index), path_ + "[" + std::to_string(index) + "]"}; }
    std::vector<Setting> items() const {
        std::vector<Setting> items;
        for (size_t index = 0; is_set() && index < array().size(); ++index) items.push_back(item(index));
        return items;
    }

    const Json& json() const { return *json_; }
    bool is_set() const { return !json_->is_null(); }
    const Json::object_t& object() const { return as<Json::object_t>("an object"); }
    const Json::array_t& array() const { return as<Json::array_t>("a list"); }
    const std::string& text() const { return as<std::string>("a string"); }
    bool boolean(bool fallback) const { return is_set() ? as<bool>("true or false") : fallback; }

    static bool is_id(const Json& json) { return json.is_number_unsigned() && json.get<uint64_t>() < most_tokens; }
    uint32_t id() const {
        if (!is_id(*json_)) reject("must be a token's number, below " + std::to_string(most_tokens));
        return json_->get<uint32_t>();
    }

    /// Refuses any other key that has a value.
    void allow_only(std::initializer_list<std::string_view> keys) const {
        for (const auto& [key, value] : object())
            if (!value.is_null() && std::ranges::count(keys, key) == 0) (*this)[key].unsupported();
    }

    [[noreturn]] void unsupported(const std::string& advice = {}) const {
        reject("is not supported by this byte-level BPE tokenizer" + (advice.empty() ? "" : "; " + advice));
    }

    [[noreturn]] void reject(const std::string& reason) const {
        const std::string value = is_set() && json_->is_primitive() ? " = " + json_->dump() : "";
        throw std::runtime_error(path_ + (path_.ends_with(' ') ? "the file" : "") + value + " " + reason);
    }

private:
    static constexpr uint64_t most_tokens = 1 << 24;

    Setting(const Json* json, std::string path) : json_(json), path_(std::move(path)) {}

    template <typename T>
    const T& as(const char* kind) const {
        const T* value = json_->get_ptr<const T*>();
        if (!value) reject(std::string("must be ") + kind);
        return *value;
    }

    const Json* json_;
    std::string path_;
};
