#include "manifest/plan.hpp"

#include <algorithm>
#include <cctype>

#include "manifest/sections.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

constexpr const char* graph_example = "[build.graph] with a model, or with sources and exports";

/// Reads an array by appending what `read` makes of each item.
template <typename T, typename Read>
EntryReader list_of(std::vector<T>& list, Read read) {
    return [&list, read](const Entry& array) {
        read_items(array, [&](const Entry& item) { list.push_back(read(item)); });
    };
}

EntryReader not_empty(EntryReader read) {
    return [read = std::move(read)](const Entry& array) {
        read(array);
        if (array.children.empty()) array.fail(array.name + " is empty", "list at least one item");
    };
}

std::string read_package_name(const Entry& entry) {
    std::string name = entry.string();
    std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
    if (!is_identifier("_" + name))
        entry.fail(quote(entry.text) + " cannot name a package",
                   "it names C symbols, so use only ASCII letters, digits, _, - and .");
    return make_identifier(name);
}

std::string read_define(const Entry& entry) {
    if (!is_identifier(entry.string().substr(0, entry.text.find_first_of("=("))))
        entry.fail(quote(entry.text) + " does not define a macro", "write \"NAME\" or \"NAME=VALUE\", without -D");
    return entry.text;
}

/// As the hub has them: "name" or "owner/name", each part starting with a letter, digit or underscore.
Located<std::string> read_hub(const Entry& entry) {
    const std::string& name = entry.string();
    bool valid = std::ranges::count(name, '/') <= 1 && name.back() != '/';
    for (size_t i = 0; i < name.size(); ++i) {
        const bool first = i == 0 || name[i - 1] == '/';
        const std::string_view marks = first ? "_" : "_-./";
        valid &= std::isalnum(static_cast<unsigned char>(name[i])) || marks.find(name[i]) != std::string_view::npos;
    }
    if (!valid)
        entry.fail(quote(name) + " is not the name of a Hugging Face repository",
                   "write \"owner/name\", as in \"timm/resnet18.a1_in1k\"; local files go in path");
    return read_located(entry);
}

/// A file beside the missing one with a near name, if there is one.
std::optional<Path> near_neighbour(const Path& missing) {
    std::vector<std::string> neighbours;
    std::error_code error;
    for (fs::directory_iterator each(missing.parent_path() / ".", error), end; each != end; each.increment(error))
        neighbours.push_back(each->path().filename());
    const std::vector<std::string> near = nearest(missing.filename().string(), neighbours);
    return near.empty() ? std::nullopt : std::optional<Path>(near.front());
}

std::string advice_on_missing(const Path& missing, Path as_written, const std::string& otherwise) {
    const std::optional<Path> near = near_neighbour(missing);
    return near ? fmt::format("did you mean {}?", quote(as_written.replace_filename(*near).string())) : otherwise;
}

GraphSource source_of(const Entry& root) {
    const Entry* entry = &root;
    for (const char* key : {"build", "graph", "model"}) entry = entry ? entry->find(key) : nullptr;
    return entry ? GraphSource::ModelFile : GraphSource::Package;
}

class PlanReader {
public:
    explicit PlanReader(Path manifest) : plan_{std::move(manifest)} {}

    Plan read(const Entry& root) {
        source_ = source_of(root);
        read_table(
            root,
            {{"package", [&](const Entry& table) { read_package(table); }, "[package] with name = \"net\""},
             {"build", [&](const Entry& table) { read_build(table); }, graph_example},
             {"weights", for_package([&](const Entry& table) { read_weights(table); })},
             {"policies", [&](const Entry& table) { plan_.policies = read_policies(table); }},
             {"dimensions", [&](const Entry& table) { plan_.dimensions = read_dimensions(table, source_); }},
             {"inputs", for_model_file([&](const Entry& table) { plan_.inputs = read_inputs(table); },
                                       "give the input shapes in the root module's specializations()")},
             {"state", for_model_file([&](const Entry& table) { plan_.state = read_state(table); },
                                      "pass the state as an input and an output")},
             {"calibration", [&](const Entry& table) { plan_.calibration = read_calibration(table, plan_.folder()); }},
             {"target", [&](const Entry& table) { read_target(table); }},
             {"passes", [&](const Entry& table) { read_passes(table); }},
             {"toolchain", [&](const Entry& table) { read_toolchains(table); }},
             {"entrypoint", [&](const Entry& table) { read_entrypoint(table, root.find("package")); }}},
            {{"dependencies", "list the other package's files in build.graph.sources and includes"},
             {"packages", "set the values with build.graph.defines"},
             {"hooks", "make the change in the graph's source"},
             {"output", "remove it: the weights go into the outputs"},
             {"budget", "remove it"}});
        plan_.graph.name = plan_.name;
        plan_.packages = {plan_.graph};
        return plan_;
    }

private:
    EntryReader for_package(EntryReader read) const {
        if (source_ == GraphSource::Package) return read;
        return [](const Entry& entry) {
            entry.fail_at_key(entry.name + " is for a graph package, but build.graph.model names a model file",
                              "remove one of them: a model file holds both the graph and its weights");
        };
    }

    EntryReader for_model_file(EntryReader read, std::string advice) const {
        if (source_ == GraphSource::ModelFile) return read;
        return [advice = std::move(advice)](const Entry& entry) {
            entry.fail_at_key(entry.name + " is for a model file, but this is a graph package", advice);
        };
    }

    Path read_path(const Entry& entry) const { return plan_.folder() / read_expanded(entry); }

    Path read_existing(const Entry& entry, fs::file_type type) const {
        const Path path = read_path(entry);
        std::error_code error;
        if (fs::status(path, error).type() == type) return path;
        const std::string_view noun = type == fs::file_type::directory ? "folder" : "file";
        if (!error)
            entry.fail(fmt::format("{} is not a {}", quote(entry.text), noun),
                       "sources are files; includes are folders");
        entry.fail(fmt::format("cannot find the {} {}: {}", noun, quote(entry.text), error.message()),
                   advice_on_missing(path, entry.text,
                                     "a relative path starts at the manifest's folder; this one is " + path.string()));
    }

    /// Whoever reads the model says what is wrong with a folder, or any other thing that is no model.
    Path read_model(const Entry& entry) const {
        std::error_code error;
        return fs::exists(read_path(entry), error) ? read_path(entry) : read_existing(entry, fs::file_type::regular);
    }

    /// A word with a slash is a path; without one, the tools look it up themselves.
    std::string read_name_or_path(const Entry& entry) const {
        const std::string word = read_expanded(entry);
        return word.find('/') == std::string::npos ? word : (plan_.folder() / word).string();
    }

    void read_package(const Entry& table) {
        read_table(table,
                   {{"name", [&](const Entry& entry) { plan_.name = read_package_name(entry); }, "name = \"net\""},
                    {"version", [&](const Entry& entry) { plan_.version = entry.string(); }}},
                   {{"variables", "set the values with build.graph.defines"}});
    }

    void read_build(const Entry& table) {
        read_table(table, {{"graph", [&](const Entry& graph) { read_graph(graph); }, graph_example}},
                   {{"orchestration", "remove it, and call the compiled graph from your own program"},
                    {"native", "remove it, and link that code into your own program"}});
    }

    void read_graph(const Entry& table) {
        GraphPlan& graph = plan_.graph;
        const auto file = [&](const Entry& entry) { return read_existing(entry, fs::file_type::regular); };
        const auto folder = [&](const Entry& entry) { return read_existing(entry, fs::file_type::directory); };
        const auto library = [&](const Entry& entry) { return read_name_or_path(entry); };
        const auto explain_label = [](const Entry& entry) {
            if (entry.kind == Entry::Kind::Table)
                entry.fail_at_key("a labelled build is not supported by this release", "use one [build.graph]");
        };
        const bool required = source_ == GraphSource::Package;
        read_table(table,
                   {{"toolchain", [](const Entry& entry) { entry.choice({"cpp"}); }},
                    {"sources", for_package(not_empty(list_of(graph.sources, file))),
                     required ? "sources = [\"src/model.cpp\"]" : ""},
                    {"includes", for_package(list_of(graph.includes, folder))},
                    {"defines", for_package(list_of(graph.defines, read_define))},
                    {"libraries", for_package(list_of(graph.libraries, library))},
                    {"exports", for_package(not_empty(list_of(graph.exports, read_located))),
                     required ? "exports = [\"graph\"] for PUBLISH(graph, ...)" : ""},
                    {"model", [&](const Entry& entry) { graph.model = read_model(entry); }}},
                   {{"namespace", "remove it"}, {"uses", "list the other package's files in sources and includes"}},
                   explain_label);
    }

    void read_weights(const Entry& table) {
        WeightsPlan& weights = plan_.weights;
        const auto path = [&](const Entry& entry) { return Located<Path>{read_path(entry), entry.location}; };
        const Entry* first = nullptr;
        const auto exclusive = [&](EntryReader read) {
            return [&first, read = std::move(read)](const Entry& entry) {
                if (first)
                    entry.fail_at_key(fmt::format("[weights] has both {} and {}", first->key, entry.key),
                                      "keep one of them");
                first = &entry;
                read(entry);
            };
        };
        read_table(table, {{"path", exclusive([&](const Entry& entry) { weights.paths = {path(entry)}; })},
                           {"paths", exclusive(not_empty(list_of(weights.paths, path)))},
                           {"hub", exclusive([&](const Entry& entry) { weights.hub = read_hub(entry); })}});
    }

    void read_target(const Entry& table) {
        read_table(table, {{"triple", [&](const Entry& entry) { plan_.target.triple = read_located(entry); }},
                           {"cpus", list_of(plan_.target.cpus, read_located)},
                           {"cuda", [&](const Entry& entry) { plan_.target.cuda = read_located(entry); }}});
    }

    void read_passes(const Entry& table) {
        read_table(table, {{"disable", list_of(plan_.disabled_passes, read_located)}},
                   {{"tuned", "apply a record with --replay"}});
    }

    /// The graph's own compiler replaces the language's, and its flags come after the language's.
    void read_cpp_toolchain(const Entry& table) {
        struct Settings {
            std::optional<Located<std::string>> compiler;
            std::vector<std::string> flags;
        } language, graph;
        const auto keys_of = [&](Settings& settings) {
            const auto compiler = [this, &settings](const Entry& entry) {
                settings.compiler = {read_name_or_path(entry), entry.location};
            };
            return std::vector<Key>{{"compiler", compiler},
                                    {"flags", list_of(settings.flags, std::mem_fn(&Entry::string))}};
        };
        const Unsupported linker{"linker", "choose one with flags = [\"-fuse-ld=NAME\"]"};
        const Unsupported triple{"triple",
                                 "a graph package runs on this machine; the output's triple is target.triple"};
        std::vector<Key> keys = keys_of(language);
        keys.push_back({"graph", [&](const Entry& entry) { read_table(entry, keys_of(graph), {linker, triple}); }});
        read_table(table, keys, {linker, triple, {"orchestration", "remove it"}, {"native", "remove it"}});

        plan_.graph.compiler = graph.compiler ? graph.compiler : language.compiler;
        plan_.graph.flags = language.flags;
        plan_.graph.flags.insert(plan_.graph.flags.end(), graph.flags.begin(), graph.flags.end());
    }

    void read_toolchains(const Entry& table) {
        read_table(table, {{"cpp", [&](const Entry& entry) { read_cpp_toolchain(entry); }}});
    }

    /// Without dependencies, the only package that it can name is this one.
    static void read_entrypoint(const Entry& table, const Entry* package) {
        const Entry* name = package ? package->find("name") : nullptr;
        const auto check = [&](const Entry& entry) {
            if (name && !name->text.empty()) entry.choice({name->text});
        };
        read_table(table, {{"package", check}});
    }

    Plan plan_;
    GraphSource source_ = GraphSource::Package;
};

Path find_manifest(const Path& manifest_or_folder) {
    std::error_code error;
    const Path manifest =
        fs::is_directory(manifest_or_folder, error) ? manifest_or_folder / "synps.toml" : manifest_or_folder;
    if (fs::exists(manifest, error)) return manifest;
    throw Error(Diagnostic{
        (manifest.extension() == ".toml" ? "there is no manifest at " : "there is no file or folder ") +
            manifest.string(),
        {},
        {advice_on_missing(manifest, manifest, "name a model file, a synps.toml, or the folder that holds one")}});
}

}  // namespace

Plan load_plan(const Path& manifest_or_folder) {
    const Path manifest = find_manifest(manifest_or_folder);
    const Entry root = parse_toml(read_file(manifest), manifest.string());
    try {
        return PlanReader(fs::canonical(fs::absolute(manifest).parent_path()) / manifest.filename()).read(root);
    } catch (const Error& error) {
        // A table's keys may be spread over the file, so the order of reading is not that of the lines.
        std::vector<Diagnostic> faults = error.diagnostics();
        std::ranges::sort(faults, {}, [](const Diagnostic& fault) {
            return std::tie(fault.location->line, fault.location->column, fault.message);
        });
        throw Error(std::move(faults));
    }
}

Plan bare_plan(const Path& model) {
    return {.name = make_identifier(model.stem().string()), .graph = {.model = model}};
}

}  // namespace Mln
