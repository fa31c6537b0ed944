// A parsed TOML document in which every value knows its place, and the checked ways to read it.
#pragma once

#include <functional>

#include "support/diagnostic.hpp"

namespace Mln {

/// A key with its value, or an item of an array. Reading it as what it is not throws Error.
struct Entry {
    enum class Kind { Table, Array, String, Integer, Boolean, Real, Time };

    std::string key;
    std::string name;  ///< The keys from the root down, as in `policies."model.fc".dtype`. Empty for the root.
    Location key_location, location;
    Kind kind = Kind::Table;
    std::string text;  ///< A string, or the digits of a decimal number.
    int64_t number = 0;
    std::vector<Entry> children;  ///< In the file's order.

    const std::string& string() const;
    int64_t integer(int64_t least, int64_t most) const;
    bool boolean() const;
    /// The string, if it is one of `choices`. If not, the suggestion is the choice nearest to `meant(string)`.
    const std::string& choice(const std::vector<std::string>& choices,
                              std::string (*meant)(const std::string&) = nullptr) const;

    /// The child with this key, or null.
    const Entry* find(std::string_view child) const;

    /// Fails at the value.
    [[noreturn]] void fail(std::string message, std::string advice) const;
    [[noreturn]] void fail_at_key(std::string message, std::string advice) const;
};

/// Throws Error if the text is not TOML. `file` is for messages.
Entry parse_toml(std::string_view text, const std::string& file);

using EntryReader = std::function<void(const Entry&)>;

struct Key {
    std::string name;
    EntryReader read;
    std::string example;  ///< A key that has one is required.
};

/// A key of the manifest format that this release does not implement.
struct Unsupported {
    std::string name;
    std::string advice;
};

/// These go on after a child's fault, and throw one Error for all.
void read_items(const Entry& array, const EntryReader& read);
void read_members(const Entry& table, const EntryReader& read);
/// `explain` may fail with a better message for an unknown key that is near no known one.
void read_table(const Entry& table, const std::vector<Key>& keys, const std::vector<Unsupported>& unsupported = {},
                const EntryReader& explain = {});

}  // namespace Mln
