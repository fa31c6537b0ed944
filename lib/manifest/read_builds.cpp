// The [build] section.
#include <algorithm>

#include "manifest/faults.hpp"
#include "manifest/manifest.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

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

/// Clang hands a source's bare name on as an argument of its own, where "@" would make it a file of options.
Path read_source(const Entry& entry) {
    Path source = read_existing(entry, fs::file_type::regular);
    if (source.filename().string().starts_with('@'))
        entry.fail(quote(entry.text) + " cannot name a source",
                   "a compiler takes @NAME for a file of options; rename it");
    return source;
}

/// After a bare -l, a linker would take the next argument for the name.
std::string read_library(const Entry& entry) {
    std::string library = read_name_or_path(entry);
    if (library.empty() || library.starts_with('-'))
        entry.fail(quote(library) + " cannot name a library",
                   R"(write "m" for -lm, or a path; options go in `flags` under [toolchain])");
    return library;
}

/// Whoever reads the model says what is wrong with a folder, or any other thing that is no model.
Path read_model(const Entry& entry) {
    std::error_code error;
    return fs::exists(read_path(entry), error) ? read_path(entry) : read_existing(entry, fs::file_type::regular);
}

Language read_language(const Entry& entry, BuildKind kind) {
    const std::string& name = kind == BuildKind::Native ? entry.choice({"cpp", "c"}) : entry.choice({"cpp"});
    return name == "c" ? Language::C : Language::Cpp;
}

bool is_labelled_build(const Entry& entry) {
    static const std::vector<std::string> keys{"toolchain", "sources",   "includes", "defines", "libraries",
                                               "exports",   "namespace", "uses",     "model"};
    return entry.kind == Entry::Kind::Table && std::ranges::count(keys, entry.key) == 0;
}

class BuildReader {
public:
    BuildReader(const Entry& root, PackageRole role)
        : root_(root),
          section_(*root.find("build")),
          borrows_model_(
              std::ranges::count(dependency_names(root), foreign_entrypoint(root).value_or(""), make_identifier) != 0),
          is_built_(role == PackageRole::Root && !foreign_entrypoint(root)) {}

    std::vector<Build> read() {
        const auto all_of = [&](BuildKind kind) {
            return [this, kind](const Entry& table) { read_kind(table, kind); };
        };
        read_table(section_, {{"graph", all_of(BuildKind::Graph),
                               has_application() ? "" : "[build.graph] with a model, or with sources and exports"},
                              {"orchestration", all_of(BuildKind::Orchestration)},
                              {"native", all_of(BuildKind::Native)}});
        return std::move(builds_);
    }

private:
    bool has_application() const { return section_.find("orchestration") || section_.find("native"); }

    /// The table's own keys are one build, and each table in it is another.
    void read_kind(const Entry& table, BuildKind kind) {
        Entry own = table;
        const bool has_labels = table.kind == Entry::Kind::Table && std::erase_if(own.children, is_labelled_build) > 0;
        Faults faults;
        if (!has_labels || !own.children.empty()) {
            // Beside other builds, the unlabelled graph build may be only a library for other packages.
            const bool may_be_library = kind == BuildKind::Graph && (has_labels || has_application());
            Build& build = kind == BuildKind::Graph ? builds_.front() : builds_.emplace_back(Build{kind});
            faults.attempt([&] { read_build(own, is_built_ && !may_be_library, build); });
        }
        for (const Entry& each : table.children)
            if (has_labels && is_labelled_build(each)) faults.attempt([&] { read_labelled(each, kind); });
        faults.raise();
    }

    void read_labelled(const Entry& table, BuildKind kind) {
        if (!is_identifier(table.key))
            table.fail_at_key(quote(table.key) + " cannot label a build",
                              "it starts the names of functions, so use a C identifier, such as " +
                                  quote(make_identifier(table.key)));
        read_build(table, is_built_, builds_.emplace_back(Build{kind, {.label = table.key}}));
    }

    void read_build(const Entry& table, bool must_be_whole, Build& build) const {
        BuildPlan& plan = build.plan;
        plan.location = table.key_location;
        build.lists_uses = table.find("uses") != nullptr;
        const bool is_orchestration = build.kind == BuildKind::Orchestration;
        if (is_orchestration && borrows_model_ && table.find("sources") && !table.find("exports"))
            table.fail_at_key("this orchestration is not built, as [entrypoint] names a dependency",
                              "to run it around that package, remove [entrypoint] and list the package in `uses`");
        const Entry* model = build.kind == BuildKind::Graph ? table.find("model") : nullptr;
        const auto for_sources = [&](EntryReader read) { return model ? refuse_beside(model->name) : std::move(read); };
        const auto folder = [](const Entry& entry) { return read_existing(entry, fs::file_type::directory); };
        const bool needs_sources = !model && (must_be_whole || table.find("exports"));
        const bool needs_exports = !model && must_be_whole && !is_orchestration;
        const char* exports_example = build.kind == BuildKind::Graph
                                          ? "exports = [\"graph\"] for PUBLISH(graph, ...)"
                                          : "exports = [\"forward\"] for PUBLISH(forward, ...)";
        std::vector<Key> keys{
            {"toolchain", [&](const Entry& entry) { plan.language = read_language(entry, build.kind); }},
            {"sources", for_sources(not_empty(list_of(plan.sources, read_source))),
             needs_sources ? "sources = [\"src/model.cpp\"]" : ""},
            {"includes", for_sources(list_of(plan.includes, folder))},
            {"defines", for_sources(list_of(plan.defines, read_define))},
            {"libraries", for_sources(list_of(plan.libraries, read_library))},
            {"exports", for_sources(not_empty(list_of(plan.exports, read_located))),
             needs_exports ? exports_example : ""},
            {"namespace", for_sources([&](const Entry& entry) { plan.cpp_namespace = read_namespace(entry); })},
            {"uses", list_of(build.uses, [&](const Entry& entry) { return read_use(entry); })}};
        if (build.kind == BuildKind::Graph)
            keys.push_back({"model", [&](const Entry& entry) { plan.model = read_own_model(entry); }});
        read_table(table, keys);
        if (plan.language == Language::C && plan.cpp_namespace)
            table.find("namespace")->fail_at_key("C has no namespaces", "remove it, or write toolchain = \"cpp\"");
    }

    Path read_own_model(const Entry& entry) const {
        if (borrows_model_)
            entry.fail_at_key("this model is not built, as [entrypoint] names a dependency", "remove one of them");
        return read_model(entry);
    }

    /// Names that differ only in -, . and _ are the same.
    Located<std::string> read_use(const Entry& entry) const {
        const std::vector<std::string> names = dependency_names(root_);
        const std::string name = make_identifier(entry.string());
        if (std::ranges::count(names, name, make_identifier) != 0) return {name, entry.location};
        std::vector<std::string> notes = suggest(entry.text, names);
        notes.emplace_back("list it under [dependencies]");
        throw Error(Diagnostic{quote(entry.text) + " is not a dependency of this package", entry.location, notes});
    }

    const Entry &root_, &section_;
    bool borrows_model_, is_built_;
    std::vector<Build> builds_{1};
};

}  // namespace

std::vector<Build> read_builds(const Entry& root, PackageRole role) {
    return BuildReader(root, role).read();
}

}  // namespace Mln
