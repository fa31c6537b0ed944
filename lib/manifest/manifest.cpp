#include "manifest/manifest.hpp"

#include <algorithm>

#include "manifest/deployment.hpp"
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

bool has_string(const Entry& entry, std::string_view key, const auto& test) {
    if (entry.key == key && test(entry.text)) return true;
    return std::ranges::any_of(entry.children, [&](const Entry& child) { return has_string(child, key, test); });
}

std::string read_package_name(const Entry& entry) {
    if (!is_package_name(entry.string()))
        entry.fail(quote(entry.text) + " cannot name a package",
                   "it names C symbols, so use only ASCII letters, digits, _, - and .");
    return make_identifier(entry.text);
}

class ManifestReader {
public:
    ManifestReader(const Path& file, const Entry& root, PackageRole role)
        : manifest_{fs::canonical(fs::absolute(file).parent_path()) / file.filename(), root},
          root_(root),
          role_(role) {}

    Manifest read() {
        const auto read_later = [](const Entry&) {};
        std::vector<Key> keys{
            {"package", [&](const Entry& table) { read_package(table); }, "[package] with name = \"net\""},
            {"build", [&](const Entry&) { manifest_.builds = read_builds(root_, role_); }, build_example()},
            {"assets", read_later},
            {"dependencies", [&](const Entry& table) { manifest_.dependencies = read_dependencies(table); }},
            {"packages", read_later},
            {"toolchain", [&](const Entry&) { manifest_.toolchains = read_toolchains(root_); }},
            {"entrypoint", [&](const Entry& table) { read_entrypoint(table); }}};
        for (const DeploymentSection& section : deployment_sections()) keys.push_back({section.key, read_later});
        read_table(root_, keys);
        if (manifest_.builds.empty()) manifest_.builds.emplace_back();
        for (Build& build : manifest_.builds) build.plan.name = manifest_.name();
        return std::move(manifest_);
    }

private:
    /// Empty if the package needs no build.
    std::string build_example() const {
        if (foreign_entrypoint(root_) || (role_ == PackageRole::Dependency && root_.find("assets"))) return "";
        if (!root_.find("dependencies")) return graph_example;
        return fmt::format("{}; or [entrypoint] with package = \"A_DEPENDENCY\"", graph_example);
    }

    void read_package(const Entry& table) {
        const Entry* name = table.find("name");
        const auto variables = [&](const Entry& entry) {
            manifest_.variables = read_variables(entry, name ? name->text : "");
        };
        read_table(table, {{"name", [&](const Entry& entry) { manifest_.package = read_package_name(entry); },
                            "name = \"net\""},
                           {"version", [&](const Entry& entry) { manifest_.version = entry.string(); }},
                           {"variables", variables}});
    }

    void read_entrypoint(const Entry& table) {
        const auto package = [&](const Entry& entry) {
            const Entry* own = find_below(root_, {"package", "name"});
            if (!own || own->text.empty()) return;
            std::vector<std::string> names = dependency_names(root_);
            names.insert(names.begin(), own->text);
            if (std::ranges::count(names, package_of(entry.string()), make_identifier) == 0) entry.choice(names);
            manifest_.entrypoint = read_located(entry);
        };
        read_table(table, {{"package", package}});
    }

    Manifest manifest_;
    const Entry& root_;
    PackageRole role_;
};

}  // namespace

bool Build::has_forward() const {
    return is_provider() && std::ranges::count(plan.exports, "forward", &Located<std::string>::value) != 0;
}

Manifest read_manifest(const Path& file, const Entry& root, PackageRole role) {
    return ManifestReader(file, root, role).read();
}

std::vector<std::string> dependency_names(const Entry& root) {
    std::vector<std::string> names;
    if (const Entry* table = root.find("dependencies"))
        for (const Entry& each : table->children) names.push_back(each.key);
    return names;
}

std::optional<std::string> foreign_entrypoint(const Entry& root) {
    const Entry *named = find_below(root, {"entrypoint", "package"}), *own = find_below(root, {"package", "name"});
    if (!named || (own && package_of(named->text) == make_identifier(own->text))) return std::nullopt;
    return package_of(named->text);
}

bool is_hook_or_codec(const Manifest& package, const std::string& name) {
    const auto names_it = [&](const std::string& text) { return text.substr(text.find_last_of(":.") + 1) == name; };
    const Entry *hooks = package.root.find("hooks"), *policies = package.root.find("policies");
    return (hooks && has_string(*hooks, "function", names_it)) ||
           (policies && has_string(*policies, "format", names_it));
}

bool is_package_name(std::string_view name) {
    std::string plain = "_" + std::string(name);
    std::ranges::replace_if(plain, [](char c) { return c == '-' || c == '.'; }, '_');
    return !name.empty() && is_identifier(plain);
}

}  // namespace Mln
