// A policy's schemes: their fields, and the subjects that those select.
#include <algorithm>
#include <array>

#include "manifest/flags.hpp"
#include "manifest/sections.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Scope = Scheme::Scope;
using Lifetime = Scheme::Lifetime;
using Update = Scheme::Update;

struct Meaning {
    SchemeSubject subject;
    Scope scope;
    Lifetime lifetime;
    Update update;
    std::string_view spelling;  ///< The shortest that is plain to read.
};

constexpr std::array<Meaning, 6> all_meanings{{
    {SchemeSubject::Weights, Scope::Constant, Lifetime::Immutable, Update::None, R"(scope = "constant")"},
    {SchemeSubject::Inputs, Scope::Input, Lifetime::Invocation, Update::None, R"(scope = "input")"},
    {SchemeSubject::Outputs, Scope::Output, Lifetime::Invocation, Update::None, R"(scope = "output")"},
    {SchemeSubject::Activations, Scope::Internal, Lifetime::Invocation, Update::None,
     R"(scope = "internal", lifetime = "invocation")"},
    {SchemeSubject::RegionState, Scope::Internal, Lifetime::Session, Update::Region,
     R"(lifetime = "session", update = "region")"},
    {SchemeSubject::WholeState, Scope::Internal, Lifetime::Session, Update::Whole,
     R"(lifetime = "session", update = "whole")"},
}};

/// What the word for a subject is in a scheme's fields. For suggestions only.
std::string our_word(const std::string& typed) {
    std::string word = respell(typed);
    if (word.starts_with("weight") || word.starts_with("param")) return "constant";
    if (word.starts_with("activation") || word.starts_with("kv") || word == "cache" || word == "state")
        return "internal";
    return word == "call" ? "invocation" : word == "all" || word == "*" ? "any" : word;
}

/// `names` are in the order of the enumerators.
template <typename Enum>
EntryReader read_enum(std::optional<Located<Enum>>& field, std::vector<std::string> names) {
    return [&field, names = std::move(names)](const Entry& entry) {
        const auto found = std::ranges::find(names, entry.choice(names, our_word));
        field = {static_cast<Enum>(found - names.begin()), entry.location};
    };
}

/// How many of the fields that are written contradict the meaning.
int conflicts(const Scheme& scheme, const Meaning& meaning) {
    const auto differs = [](const auto& field, auto value, auto also_fitting) {
        return field && field->value != value && field->value != also_fitting ? 1 : 0;
    };
    // What lasts for one call is written once and whole, so either word describes it.
    const Update other_update = meaning.lifetime == Lifetime::Invocation ? Update::Whole : meaning.update;
    return differs(scheme.scope, meaning.scope, Scope::Any) +
           differs(scheme.lifetime, meaning.lifetime, Lifetime::Any) +
           differs(scheme.update, meaning.update, other_update);
}

[[noreturn]] void reject(const Entry& table, std::string_view fault, std::span<const Meaning> meant) {
    std::vector<std::string> fields, notes;
    Location location;
    for (const Entry& entry : table.children) {
        if (entry.key == "format" || entry.key == "volatile") continue;
        fields.push_back(fmt::format("{} = {}", entry.key, quote(entry.text)));
        location = entry.location;
    }
    notes.reserve(meant.size());
    for (const Meaning& meaning : meant)
        notes.push_back(fmt::format("for {}, write only {}", name_of(meaning.subject), meaning.spelling));
    throw Error(Diagnostic{fmt::format("{} {}", join(fields, " with "), fault), location, notes});
}

/// Those that the fewest fields contradict.
std::vector<Meaning> nearest_meanings(const Scheme& scheme) {
    int fewest = 3;
    for (const Meaning& meaning : all_meanings) fewest = std::min(fewest, conflicts(scheme, meaning));
    std::vector<Meaning> meanings(all_meanings.begin(), all_meanings.end());
    std::erase_if(meanings, [&](const Meaning& meaning) { return conflicts(scheme, meaning) > fewest; });
    return meanings;
}

/// A field that is left out has its default if the others allow that, and else the one value that they imply.
std::vector<SchemeSubject> subjects_of(const Scheme& scheme, const Entry& table) {
    std::vector<Meaning> meanings = nearest_meanings(scheme);
    if (conflicts(scheme, meanings.front()) > 0) reject(table, "has no meaning", meanings);

    const auto prefer = [&](auto field, auto value) {
        if (std::ranges::count(meanings, value, field) > 0)
            std::erase_if(meanings, [&](const Meaning& meaning) { return meaning.*field != value; });
    };
    if (!scheme.scope) prefer(&Meaning::scope, Scope::Constant);
    if (!scheme.lifetime) prefer(&Meaning::lifetime, Lifetime::Immutable);
    if (!scheme.lifetime && !scheme.update) prefer(&Meaning::update, Update::None);

    std::vector<SchemeSubject> subjects;
    subjects.reserve(meanings.size());
    for (const Meaning& meaning : meanings) {
        if ((!scheme.scope && meaning.scope != meanings.front().scope) ||
            (!scheme.lifetime && meaning.lifetime != meanings.front().lifetime))
            reject(table, "could mean several things", meanings);
        subjects.push_back(meaning.subject);
    }
    return subjects;
}

/// A list is kept as --format spells it, with commas.
Located<std::string> read_format(const Entry& entry) {
    if (entry.kind != Entry::Kind::Array) return read_located(entry);
    if (entry.children.empty()) entry.fail("this list has no format", R"(write format = "q4", or ["q4", "int8"])");
    return {join_as(entry.children, [](const Entry& item) { return item.string(); }, ","), entry.location};
}

Scheme read_scheme(const Entry& table) {
    Scheme scheme;
    read_table(table,
               {{"format", [&](const Entry& entry) { scheme.format = read_format(entry); }, "format = \"q4k\""},
                {"scope", read_enum(scheme.scope, {"any", "constant", "input", "output", "internal"})},
                {"lifetime", read_enum(scheme.lifetime, {"any", "immutable", "invocation", "session"})},
                {"update", read_enum(scheme.update, {"none", "whole", "region"})},
                {"volatile", [&](const Entry& entry) { scheme.is_volatile = {entry.boolean(), entry.location}; }}});
    scheme.subjects = subjects_of(scheme, table);
    if (scheme.releases_pages() && scheme.subjects.front() != SchemeSubject::Weights)
        table.find("volatile")
            ->fail(fmt::format("volatile = true has no meaning for {}", name_of(scheme.subjects.front())),
                   "only weights can be read again from the file: put it in a scheme for those");
    return scheme;
}

bool repeats(const Scheme& one, const Scheme& other) {
    return one.subjects == other.subjects && one.format.value == other.format.value &&
           one.releases_pages() == other.releases_pages();
}

/// A subject goes to the scheme that selects the fewest, so that one with "any" takes what the others leave.
Scheme with_own_subjects(const Scheme& scheme, std::span<const Scheme> all) {
    Scheme own = scheme;
    for (const Scheme& other : all) {
        const auto shared = std::ranges::find_first_of(scheme.subjects, other.subjects);
        if (&other == &scheme || shared == scheme.subjects.end() || other.subjects.size() > scheme.subjects.size())
            continue;
        const bool is_tie = other.subjects.size() == scheme.subjects.size();
        if (is_tie && &other > &scheme) continue;
        for (const SchemeSubject subject : other.subjects) std::erase(own.subjects, subject);
        if (is_tie || own.subjects.empty())
            throw Error(Diagnostic{fmt::format("this policy has two schemes for {}", name_of(*shared)),
                                   scheme.format.location,
                                   {fmt::format("the other is on line {}", other.format.location.line),
                                    "give one of them another scope or lifetime, or a policy with a longer path"}});
    }
    return own;
}

}  // namespace

std::vector<Scheme> read_schemes(const Entry& array) {
    std::vector<Scheme> written, schemes;
    read_items(array, [&](const Entry& item) {
        Scheme scheme = read_scheme(item);
        if (std::ranges::none_of(written, [&](const Scheme& other) { return repeats(scheme, other); }))
            written.push_back(std::move(scheme));
    });
    schemes.reserve(written.size());
    for (const Scheme& scheme : written) schemes.push_back(with_own_subjects(scheme, written));
    return schemes;
}

}  // namespace Mln
