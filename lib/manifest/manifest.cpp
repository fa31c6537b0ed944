#include "manifest/manifest.hpp"

#include <algorithm>

#include "manifest/deployment.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

constexpr const char* graph_example = "[build.graph] with a model, or with sources and exports";

const Entry* find_below(const Entry& root, std::initializer_list<const char*> keys) {
    const Entry* entry = &root;
    for (const char* key : keys) entry = entry ? entry->find(key) : nullptr;
    return entry;
}

std::string package_of(const std::string& name) {
    return make_identifier(name.substr(0, name.find(':')));
}

std::string read_package_name(const Entry& entry) {
    if (!is_package_name(entry.string()))
        entry.fail(quote(entry.text) + " cannot name a package",
                   "it names C symbols, so use only ASCII letters, digits, _, - and .");
    return make_identifier(entry.text);
}

std::string read_define(const Entry& entry) {
    if (!is_identifier(entry.string().substr(0, entry.text.find_first_of("=("))))
        entry.fail(quote(entry.text) + " does not define a macro", "write \"NAME\" or \"NAME=VALUE\", without -D");
    return entry.text;
}

Located<std::string> read_namespace(const Entry& entry) {
    std::string_view rest = entry.string();
    for (size_t end = rest.find("::"); end != std::string_view::npos && is_identifier(rest.substr(0, end));
         end = rest.find("::"))
        rest.remove_prefix(end + 2);
    if (!is_identifier(rest))
        entry.fail(quote(entry.text) + " cannot name a C++ namespace", R"(write, for example, "net" or "acme::net")");
    return read_located(entry);
}

/// Whoever reads the model says what is wrong with a folder, or any other thing that is no model.
Path read_model(const Entry& entry) {
    std::error_code error;
    return fs::exists(read_path(entry), error) ? read_path(entry) : read_existing(entry, fs::file_type::regular);
}

class ManifestReader {
public:
    ManifestReader(const Path& file, const Entry& root, Role role)
        : manifest_{fs::canonical(fs::absolute(file).parent_path()) / file.filename(), root},
          root_(root),
          source_(source_of(root)),
          borrows_model_(foreign_entrypoint(root).has_value()),
          gives_model_(role == Role::Root && !borrows_model_) {}

    Manifest read() {
        const auto read_later = [](const Entry&) {};
        std::vector<Key> keys{
            {"package", [&](const Entry& table) { read_package(table); }, "[package] with name = \"net\""},
            {"build", [&](const Entry& table) { read_build(table); }, borrows_model_ ? "" : build_example()},
            {"dependencies", [&](const Entry& table) { manifest_.dependencies = read_dependencies(table); }},
            {"packages", read_later},
            {"toolchain", [&](const Entry& table) { read_toolchains(table, manifest_.graph); }},
            {"entrypoint", [&](const Entry& table) { read_entrypoint(table); }}};
        for (const DeploymentSection& section : deployment_sections()) keys.push_back({section.key, read_later});
        read_table(root_, keys);
        return std::move(manifest_);
    }

private:
    std::string build_example() const {
        if (!root_.find("dependencies")) return graph_example;
        return fmt::format("{}; or [entrypoint] with package = \"A_DEPENDENCY\"", graph_example);
    }

    /// As they are written. They are taken from the tree, since the sections may come in any order.
    std::vector<std::string> dependency_names() const {
        std::vector<std::string> names;
        if (const Entry* table = root_.find("dependencies"))
            for (const Entry& each : table->children) names.push_back(each.key);
        return names;
    }

    /// Names that differ only in -, . and _ are the same.
    static bool is_among(const std::string& package, const std::vector<std::string>& names) {
        return std::ranges::count(names, package, make_identifier) != 0;
    }

    Located<std::string> read_use(const Entry& entry) const {
        const std::vector<std::string> names = dependency_names();
        if (is_among(make_identifier(entry.string()), names)) return {make_identifier(entry.text), entry.location};
        std::vector<std::string> notes = suggest(entry.text, names);
        notes.emplace_back("list it under [dependencies]");
        throw Error(Diagnostic{quote(entry.text) + " is not a dependency of this package", entry.location, notes});
    }

    void read_package(const Entry& table) {
        const Entry* name = table.find("name");
        const auto variables = [&](const Entry& entry) {
            manifest_.variables = read_variables(entry, name ? name->text : "");
        };
        read_table(table, {{"name", [&](const Entry& entry) { manifest_.graph.name = read_package_name(entry); },
                            "name = \"net\""},
                           {"version", [&](const Entry& entry) { manifest_.version = entry.string(); }},
                           {"variables", variables}});
    }

    void read_build(const Entry& table) {
        read_table(table, {{"graph", [&](const Entry& graph) { read_graph(graph); }, graph_example}},
                   {{"orchestration", "remove it, and call the compiled graph from your own program"},
                    {"native", "remove it, and link that code into your own program"}});
    }

    void read_graph(const Entry& table) {
        GraphPlan& graph = manifest_.graph;
        const auto file = [](const Entry& entry) { return read_existing(entry, fs::file_type::regular); };
        const auto folder = [](const Entry& entry) { return read_existing(entry, fs::file_type::directory); };
        const auto use = [&](const Entry& entry) { return read_use(entry); };
        const auto model = [&](const Entry& entry) {
            if (borrows_model_)
                entry.fail_at_key("this model is not built, as [entrypoint] names a dependency", "remove one of them");
            graph.model = read_model(entry);
        };
        const auto explain_label = [](const Entry& entry) {
            if (entry.kind == Entry::Kind::Table)
                entry.fail_at_key("a labelled build is not supported by this release", "use one [build.graph]");
        };
        const bool needs_exports = source_ == GraphSource::Package && gives_model_;
        const bool needs_sources = needs_exports || (source_ == GraphSource::Package && table.find("exports"));
        read_table(table,
                   {{"toolchain", [](const Entry& entry) { entry.choice({"cpp"}); }},
                    {"sources", for_package(source_, not_empty(list_of(graph.sources, file))),
                     needs_sources ? "sources = [\"src/model.cpp\"]" : ""},
                    {"includes", for_package(source_, list_of(graph.includes, folder))},
                    {"defines", for_package(source_, list_of(graph.defines, read_define))},
                    {"libraries", for_package(source_, list_of(graph.libraries, read_name_or_path))},
                    {"exports", for_package(source_, not_empty(list_of(graph.exports, read_located))),
                     needs_exports ? "exports = [\"graph\"] for PUBLISH(graph, ...)" : ""},
                    {"namespace",
                     for_package(source_, [&](const Entry& entry) { graph.cpp_namespace = read_namespace(entry); })},
                    {"uses", for_package(source_, list_of(manifest_.uses, use))},
                    {"model", model}},
                   {}, explain_label);
    }

    void read_entrypoint(const Entry& table) {
        const auto package = [&](const Entry& entry) {
            const Entry* own = find_below(root_, {"package", "name"});
            if (!own || own->text.empty()) return;
            std::vector<std::string> names = dependency_names();
            names.insert(names.begin(), own->text);
            if (!is_among(package_of(entry.string()), names)) entry.choice(names);
            manifest_.entrypoint = read_located(entry);
        };
        read_table(table, {{"package", package}});
    }

    Manifest manifest_;
    const Entry& root_;
    GraphSource source_;
    bool borrows_model_, gives_model_;
};

}  // namespace

Manifest read_manifest(const Path& file, const Entry& root, Role role) {
    return ManifestReader(file, root, role).read();
}

GraphSource source_of(const Entry& root) {
    return find_below(root, {"build", "graph", "model"}) ? GraphSource::ModelFile : GraphSource::Package;
}

std::optional<std::string> foreign_entrypoint(const Entry& root) {
    const Entry *named = find_below(root, {"entrypoint", "package"}), *own = find_below(root, {"package", "name"});
    if (!named || (own && package_of(named->text) == make_identifier(own->text))) return std::nullopt;
    return package_of(named->text);
}

bool is_package_name(std::string_view name) {
    std::string plain = "_" + std::string(name);
    std::ranges::replace_if(plain, [](char c) { return c == '-' || c == '.'; }, '_');
    return !name.empty() && is_identifier(plain);
}

}  // namespace Mln
