// Holds synps.schema.json to the parser. The manifests in every_key/ are changed one place at a time, and the parser's
// own messages say which keys and words it takes there.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "manifest/manifest.hpp"
#include "manifest/plan.hpp"
#include "support/lexer.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Pointer = Json::json_pointer;
using Words = std::set<std::string>;

const Path top = MLN_SOURCE_DIR;
const std::string unknown = "zzzzzzzzzzzz";

const Json& schema() {
    static const Json parsed = Json::parse(read_file(top / "lib/manifest/synps.schema.json"));
    return parsed;
}

bool schema_allows(const Json& manifest) {
    using Adapter = valijson::adapters::NlohmannJsonAdapter;
    static const auto compiled = [] {
        auto parsed = std::make_unique<valijson::Schema>();
        valijson::SchemaParser().populateSchema(Adapter(schema()), *parsed);
        return parsed;
    }();
    static valijson::Validator validator;  // It keeps the patterns that it has compiled.
    return validator.validate(*compiled, Adapter(manifest), nullptr);
}

Json json_of(const Entry& entry) {
    using Kind = Entry::Kind;
    if (entry.kind == Kind::String) return entry.text;
    if (entry.kind == Kind::Integer) return entry.number;
    if (entry.kind == Kind::Boolean) return entry.boolean();
    if (entry.kind == Kind::Real) return std::stod(entry.text);
    Json json = entry.kind == Kind::Array ? Json::array() : Json::object();
    for (const Entry& child : entry.children) (json.is_array() ? json[json.size()] : json[child.key]) = json_of(child);
    return json;
}

Json read_manifest_as_json(const Path& file) {
    return json_of(parse_toml(read_text(file), file));
}

std::string toml_of(const Json& json, bool is_root = true) {
    if (json.is_primitive()) return json.dump();
    std::vector<std::string> items;
    for (const auto& item : json.items())
        items.push_back((json.is_object() ? quote(item.key()) + " = " : "") + toml_of(item.value(), false));
    return is_root ? join(items, "\n") : json.is_object() ? "{" + join(items) + "}" : "[" + join(items) + "]";
}

/// The first of a schema, what it refers to, and its alternatives, that has this keyword.
const Json* with_keyword(const Json& rule, const std::string& keyword) {
    if (rule.contains(keyword)) return &rule;
    if (rule.contains("$ref"))
        return with_keyword(schema().at(Pointer(rule["$ref"].get<std::string>().substr(1))), keyword);
    for (const char* list : {"anyOf", "allOf"})
        for (size_t i = 0; rule.contains(list) && i < rule[list].size(); ++i)
            if (const Json* found = with_keyword(rule[list][i], keyword)) return found;
    return nullptr;
}

/// A value in one of the examples, and the part of the schema that describes it.
struct Place {
    std::string package;
    const Json* manifest;
    Pointer pointer;
    const Json* rule;

    const Json& value() const { return manifest->at(pointer); }
    Json with(const Json& other) const {
        Json changed = *manifest;
        changed[pointer] = other;
        return changed;
    }
    /// The keys that the schema has for this table.
    const Json& properties() const {
        static const Json none = Json::object();
        const Json* table = with_keyword(*rule, "properties");
        return table ? table->at("properties") : none;
    }
};

void list_places(const Place& place, std::vector<Place>& places) {
    places.push_back(place);
    if (place.value().is_primitive()) return;
    for (const auto& item : place.value().items()) {
        const char* keyword = place.value().is_array() ? "items" : "additionalProperties";
        const Json* rule = place.properties().contains(item.key()) ? &place.properties()[item.key()]
                                                                   : &with_keyword(*place.rule, keyword)->at(keyword);
        list_places({place.package, place.manifest, place.pointer / item.key(), rule}, places);
    }
}

/// Each key of each table that the schema describes.
void list_keys(const Json& rule, std::map<const Json*, std::string>& keys) {
    if (rule.is_primitive()) return;
    if (rule.contains("properties") && rule.contains("additionalProperties"))
        for (const auto& key : rule["properties"].items()) keys[&key.value()] = key.key();
    for (const Json& part : rule) list_keys(part, keys);
}

/// The words that a note lists after `start`.
Words listed(const std::string& faults, const std::string& start) {
    const size_t at = faults.find(start);
    if (at == std::string::npos) return {};
    std::istringstream list(faults.substr(at + start.size(), faults.find('\n', at) - at - start.size()));
    Words words;
    for (std::string word; std::getline(list >> std::ws, word, ',');) words.insert(word);
    return words;
}

/// These depend on files, on other packages or on other keys' values, which a schema cannot see.
bool is_beyond_schema(const std::string& faults) {
    static const std::regex words(
        "cannot find the|is not a (file|folder)|cannot name a file here|outside the repository|holds the manifest|"
        "there is no|is not a dependency|is the package|name of the root|does not export|entrypoint.package cannot|"
        "needs .(build|graph|sources|exports)|names a model file|is for a model file|is not built|"
        "has no meaning|could mean several|has no valid value|the hot size|"
        "needs a value|packages[.]|default cannot be|has no variables|is defined twice|"
        "runs on this machine|is compiled to WebAssembly");
    return std::regex_search(faults.substr(0, faults.find('\n')), words);
}

class Schema : public testing::Test {
protected:
    void SetUp() override {
        fs::copy(top / "test/manifest/every_key", folder.path(), fs::copy_options::recursive);
        for (const Path& home : fs::directory_iterator(folder.path())) {
            const Json& manifest = examples[home.filename()] = read_manifest_as_json(home / "synps.toml");
            ASSERT_EQ(faults_in(home.filename(), manifest), "");
            ASSERT_TRUE(schema_allows(manifest)) << home;
            list_places({home.filename(), &manifest, Pointer(), &schema()}, places);
        }
    }

    /// Nothing is fetched: a manifest that names a repository is read without its dependencies.
    std::string faults_in(const std::string& package, const Json& manifest) const try {
        const Path file = folder.path() / package / "changed.toml";
        const std::string text = toml_of(manifest);
        if (package == "remote" || text.find("\"git\"") != std::string::npos) {
            read_manifest(file, parse_toml(text, file), PackageRole::Root);
        } else {
            fs::remove(file);  // Some file systems flush a file that is overwritten.
            write_file(file, text);
            load_plan(file);
        }
        return "";
    } catch (const Error& error) {
        return error.what();
    }

    void expect_agreement(const Place& place, const Json& value) const {
        const Json changed = place.with(value);
        const std::string faults = faults_in(place.package, changed);
        if (is_beyond_schema(faults)) return;
        EXPECT_EQ(schema_allows(changed), faults.empty()) << place.pointer << " = " << value << "\n" << faults;
    }

    const TemporaryFolder folder;
    std::map<std::string, Json> examples;
    std::vector<Place> places;
};

TEST_F(Schema, DescribesEveryKeyAndTheExamplesUseThemAll) {
    std::map<const Json*, std::string> keys;
    list_keys(schema(), keys);
    for (const auto& [rule, key] : keys) {
        EXPECT_TRUE(with_keyword(*rule, "description")) << key;
        EXPECT_GT(std::ranges::count(places, rule, &Place::rule), 0) << key << ": " << *rule;
    }
}

TEST_F(Schema, HasTheParsersKeysInEveryTable) {
    for (const Place& place : places) {
        // The keys of [packages.NAME] are that package's variables.
        if (!place.value().is_object() || place.pointer.to_string().starts_with("/packages/")) continue;
        Json table = place.value();
        table[unknown] = 1;
        Words parsers = listed(faults_in(place.package, place.with(table)), "the keys here are "), schemas;
        if (place.pointer.empty()) parsers.erase("output");  // It is known only to be refused.
        for (const auto& key : place.properties().items()) schemas.insert(key.key());
        EXPECT_EQ(schemas, parsers) << place.pointer;
    }
}

TEST_F(Schema, HasTheParsersChoices) {
    for (const Place& place : places) {
        if (!place.value().is_string()) continue;
        const std::string faults = faults_in(place.package, place.with(unknown));
        const Json* choices = with_keyword(*place.rule, "enum");
        // Where other words are allowed too, the schema only suggests.
        const bool is_closed = choices && !schema_allows(place.with(unknown));
        EXPECT_EQ(is_closed ? choices->at("enum").get<Words>() : Words(),
                  is_beyond_schema(faults) ? Words() : listed(faults, "the choices are "))
            << place.pointer;
    }
}

TEST_F(Schema, AgreesWithTheParserOnValues) {
    const Json values =
        Json::parse(R"(["", "c", "-a", "a b", "a..b", "a*", "a/b/c", "1", "1 KiB", "2 Gflop", true, false,
        -1, 0, 1, 2147483648, 4294967296, 0.5, [], [1], ["c"], {}])");
    for (const Place& place : places)
        if (!place.pointer.empty())
            for (const Json& value : values) expect_agreement(place, value);
}

TEST_F(Schema, AgreesWithTheParserOnWhichKeysGoTogether) {
    for (const Place& place : places) {
        if (!place.value().is_object()) continue;
        const auto change = [&](const auto& edit) {
            Json table = place.value();
            edit(table);
            expect_agreement(place, table);
        };
        for (const auto& item : place.value().items()) {
            change([&](Json& table) { table.erase(item.key()); });
            for (const char* name : {"a b", "a..b", "model"})
                change([&](Json& table) {
                    table.erase(item.key());
                    table[name] = item.value();
                });
        }
        for (const auto& key : place.properties().items()) {
            const auto example = std::ranges::find(places, &key.value(), &Place::rule);
            if (example != places.end()) change([&](Json& table) { table.emplace(key.key(), example->value()); });
        }
    }
}

/// A page shows parts of manifests, and a lock file.
void expect_valid_blocks(const Path& page, int& count) {
    constexpr std::string_view fence = "```toml\n";
    const std::string text = read_file(page);
    for (size_t at = text.find(fence); at != std::string::npos; at = text.find(fence, at), ++count) {
        at += fence.size();
        const std::string block = text.substr(at, text.find("```", at) - at);
        Json manifest = json_of(parse_toml(block, page));
        if (manifest.contains("version")) continue;
        manifest["package"].emplace("name", "net");
        EXPECT_TRUE(schema_allows(manifest)) << page << "\n" << block;
    }
}

TEST(SchemaInUse, AllowsEveryManifestInTheTreeAndTheDocs) {
    int manifests = 0, blocks = 0;
    expect_valid_blocks(top / "README.md", blocks);
    for (const char* part : {"docs", "manifests", "test", "tools"}) {
        for (const Path& file : fs::recursive_directory_iterator(top / part)) {
            if (file.extension() == ".md") expect_valid_blocks(file, blocks);
            if (file.filename() != "synps.toml") continue;
            EXPECT_TRUE(schema_allows(read_manifest_as_json(file))) << file;
            ++manifests;
        }
    }
    EXPECT_GT(manifests, 10);
    EXPECT_GT(blocks, 10);
}

}  // namespace
}  // namespace Mln
