#include "manifest/entry.hpp"

#include <algorithm>
#include <array>

#include "manifest/faults.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Kind = Entry::Kind;

void expect_kind(const Entry& entry, Kind kind) {
    struct Wording {
        std::string_view noun, advice;
    };
    // In the order of Kind.
    static constexpr std::array<Wording, 7> wordings{{
        {"a table", "write its keys under one [header], or as { key = value }"},
        {"an array", "put the items in square brackets, or each table under a [[header]]"},
        {"a string", "write one value, in double quotes"},
        {"an integer", "write only digits, without quotes"},
        {"a boolean", "write true or false, without quotes"},
        {"a decimal number"},
        {"a date or time"},
    }};
    if (entry.kind == kind) return;
    const Wording &wanted = wordings.at(static_cast<size_t>(kind)),
                  &found = wordings.at(static_cast<size_t>(entry.kind));
    entry.fail(fmt::format("{} must be {}, not {}", entry.name, wanted.noun, found.noun), std::string(wanted.advice));
}

void read_children(const Entry& parent, Kind kind, const EntryReader& read) {
    expect_kind(parent, kind);
    Faults faults;
    for (const Entry& child : parent.children) faults.attempt([&] { read(child); });
    faults.raise();
}

std::string title_of(const Entry& table) {
    return table.name.empty() ? "the manifest" : "[" + table.name + "]";
}

}  // namespace

const std::string& Entry::string() const {
    expect_kind(*this, Kind::String);
    if (text.empty()) fail(name + " is empty", "give it a value, or remove it");
    if (text.find('\0') != std::string::npos) fail(name + " holds a null character", "remove that character");
    return text;
}

int64_t Entry::integer(int64_t least, int64_t most) const {
    expect_kind(*this, Kind::Integer);
    if (number < least || number > most)
        fail(fmt::format("{} cannot be {}", name, number), fmt::format("give a value from {} to {}", least, most));
    return number;
}

bool Entry::boolean() const {
    expect_kind(*this, Kind::Boolean);
    return number != 0;
}

const std::string& Entry::choice(const std::vector<std::string>& choices,
                                 std::string (*meant)(const std::string&)) const {
    if (std::ranges::find(choices, string()) != choices.end()) return text;
    std::vector<std::string> notes = suggest(meant ? meant(text) : text, choices);
    notes.push_back("the choices are " + join(choices));
    throw Error(Diagnostic{fmt::format("{} cannot be {}", name, quote(text)), location, std::move(notes)});
}

const Entry* Entry::find(std::string_view child) const {
    const auto found = std::ranges::find(children, child, &Entry::key);
    return found == children.end() ? nullptr : &*found;
}

void Entry::fail(std::string message, std::string advice) const {
    throw Error(Diagnostic{std::move(message), location, {std::move(advice)}});
}

void Entry::fail_at_key(std::string message, std::string advice) const {
    throw Error(Diagnostic{std::move(message), key_location, {std::move(advice)}});
}

void read_items(const Entry& array, const EntryReader& read) {
    read_children(array, Kind::Array, read);
}

void read_members(const Entry& table, const EntryReader& read) {
    read_children(table, Kind::Table, read);
}

void read_table(const Entry& table, const std::vector<Key>& keys, const std::vector<Unsupported>& unsupported,
                const EntryReader& explain) {
    expect_kind(table, Kind::Table);
    std::vector<std::string> known;
    known.reserve(keys.size() + unsupported.size());
    for (const Key& key : keys) known.push_back(key.name);
    for (const Unsupported& key : unsupported) known.push_back(key.name);

    // A required key that is only misspelt is one fault, not two.
    std::vector<std::string> misspelt;
    const auto read = [&](const Entry& entry) {
        if (const auto key = std::ranges::find(keys, entry.key, &Key::name); key != keys.end()) return key->read(entry);
        if (const auto key = std::ranges::find(unsupported, entry.key, &Unsupported::name); key != unsupported.end())
            entry.fail_at_key(entry.name + " is not supported by this release", key->advice);
        const std::string message = fmt::format("unknown key {} in {}", quote(entry.key), title_of(table));
        if (const auto near = nearest(entry.key, known); !near.empty()) {
            misspelt.push_back(near.front());
            entry.fail_at_key(message, suggest(entry.key, near).front());
        }
        if (explain) explain(entry);
        entry.fail_at_key(message, "the keys here are " + join_as(keys, std::mem_fn(&Key::name)));
    };

    Faults faults;
    faults.attempt([&] { read_members(table, read); });
    for (const Key& key : keys) {
        if (key.example.empty() || table.find(key.name) || std::ranges::count(misspelt, key.name) > 0) continue;
        faults.add({fmt::format("{} needs {}", title_of(table), quote(key.name)),
                    table.key_location,
                    {"add, for example, " + key.example}});
    }
    faults.raise();
}

}  // namespace Mln
