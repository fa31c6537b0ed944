#include "manifest/dependencies.hpp"

#include <algorithm>

#include "manifest/flags.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

constexpr size_t shortest_hash = 7;

Path manifest_in(const Path& place, const Dependency& dependency) {
    try {
        const Path file = find_manifest(place);
        if (file.extension() == ".toml") return canonical(file.parent_path()) / file.filename();
        throw Error(Diagnostic{file.string() + " is not a manifest", {}, {"name a folder that has a synps.toml"}});
    } catch (const Error& error) {
        Diagnostic fault = error.diagnostics().front();
        if (dependency.git) fault.notes = {"beside git, path = \"FOLDER\" says where in the repository the package is"};
        fault.message = fmt::format("dependency {}: {}", quote(dependency.name.value), fault.message);
        fault.location = dependency.name.location;
        throw Error(std::move(fault));
    }
}

std::string_view repository_of(const GitSource& source) {
    const std::string_view address = trimmed(source.address, "/");
    return address.substr(0, address.size() - (address.ends_with(".git") ? 4 : 0));
}

/// Whether the revision that `first` came to will do for `later` too.
bool serves(const GitSource& first, const Revision& revision, const GitSource& later) {
    if (repository_of(first) != repository_of(later)) return false;
    const std::string& tag = revision.tag.empty() ? first.request.rev : revision.tag;
    const std::string &rev = later.request.rev, &version = later.request.version;
    if (!version.empty()) return accepts_tag(version, tag);
    return rev.empty() || rev == tag || (rev.size() >= shortest_hash && revision.commit.starts_with(rev));
}

std::string text_of(const Dependency& dependency) {
    if (!dependency.git) return dependency.path.lexically_normal().string();
    const GitRequest& request = dependency.git->request;
    std::string text = request.url;
    if (!dependency.path.empty()) text += ", folder " + dependency.path.string();
    if (!request.version.empty()) return text + ", version " + request.version;
    return request.rev.empty() ? text : text + ", rev " + request.rev;
}

}  // namespace

PackageGraph::PackageGraph(Manifest root, Lock& lock) {
    packages_.push_back(std::move(root));
    // Breadth first, so that the request nearest to the root chooses a package's revision.
    for (size_t next = 0; next < packages_.size();) {
        const std::vector<Dependency> dependencies = packages_[next++].dependencies;
        for (const Dependency& dependency : dependencies) add(dependency, lock);
    }
    std::vector<std::string> chain{packages_.front().name()};
    std::set<std::string> cleared;
    check_cycles(chain, cleared);
    for (Manifest& package : packages_) add_default_uses(package);
}

/// If the build that a call starts at lists none, it uses the dependencies that its manifest has no other use for.
void PackageGraph::add_default_uses(Manifest& package) const {
    auto start = std::ranges::find(package.builds, BuildKind::Orchestration, &Build::kind);
    if (start == package.builds.end()) start = std::ranges::find_if(package.builds, &Build::has_forward);
    if (start == package.builds.end() || start->lists_uses || foreign_entrypoint(package.root)) return;
    const auto is_named = [&](const Located<std::string>& name) { return is_hook_or_codec(package, name.value); };
    const auto gives_hook_or_codec = [&](const Build& build) {
        return std::ranges::any_of(build.plan.exports, is_named);
    };
    for (const Dependency& dependency : package.dependencies) {
        const auto uses_it = [&](const Build& build) {
            return std::ranges::count(build.uses, dependency.name.value, &Located<std::string>::value) != 0;
        };
        if (std::ranges::none_of(package.builds, uses_it) &&
            std::ranges::none_of(at(dependency.name.value).builds, gives_hook_or_codec))
            start->uses.push_back(dependency.name);
    }
}

void PackageGraph::add(const Dependency& dependency, Lock& lock) {
    const auto& [name, location] = dependency.name;
    if (name == root().name() || origins_.contains(name)) return check_same(dependency);
    Origin origin{dependency};
    Path place = dependency.path;
    if (dependency.git) {
        origin.revision = lock.revision_of(name, *dependency.git);
        place = checkout_of(*dependency.git, origin.revision.commit) / dependency.path;
    }
    const Path file = manifest_in(place, dependency);
    Manifest package = read_manifest(file, parse_toml(read_text(file), file.string()), PackageRole::Dependency);
    if (package.name() != name)
        throw Error(Diagnostic{fmt::format("dependency {} is the package {}", quote(name), quote(package.name())),
                               location,
                               {"list it under the name that it has in " + file.string()}});
    packages_.push_back(std::move(package));
    origins_.emplace(name, std::move(origin));
}

void PackageGraph::check_same(const Dependency& dependency) const {
    const auto& [name, location] = dependency.name;
    if (!dependency.git && equivalent(manifest_in(dependency.path, dependency), at(name).file)) return;
    const auto found = origins_.find(name);
    if (found == origins_.end())
        throw Error(Diagnostic{fmt::format("dependency {} has the name of the root package", quote(name)),
                               location,
                               {"give the root another name, under [package] in " + root().file.string()}});
    const auto& [first, revision] = found->second;
    if (first.git && dependency.git && (first.path / "") == (dependency.path / "") &&
        serves(*first.git, revision, *dependency.git))
        return;
    throw Error(Diagnostic{fmt::format("two different packages are called {}", quote(name)),
                           location,
                           {"this line asks for " + text_of(dependency),
                            fmt::format("{} asks for {}{}", line_of(first.name.location), text_of(first),
                                        revision.tag.empty() ? "" : ", which is " + revision.tag),
                            "a build has one package of each name, so make them agree"}});
}

void PackageGraph::check_cycles(std::vector<std::string>& chain, std::set<std::string>& cleared) const {
    if (cleared.contains(chain.back())) return;
    for (const Dependency& dependency : at(chain.back()).dependencies) {
        const auto start = std::ranges::find(chain, dependency.name.value);
        if (start != chain.end())
            throw Error(Diagnostic{fmt::format("the dependencies form a cycle: {} -> {}",
                                               join(std::span(start, chain.end()), " -> "), *start),
                                   dependency.name.location,
                                   {"move what these packages share into a package of its own"}});
        chain.push_back(dependency.name.value);
        check_cycles(chain, cleared);
        chain.pop_back();
    }
    cleared.insert(chain.back());
}

const Manifest& PackageGraph::at(const std::string& name) const {
    const auto found = std::ranges::find(packages_, name, &Manifest::name);
    if (found == packages_.end()) bug("package {} was not read", name);
    return *found;
}

bool PackageGraph::depends_on(const Manifest& package, const Manifest& other) const {
    std::set<std::string> reached;
    for (std::vector<const Manifest*> waiting{&package}; !waiting.empty();) {
        const Manifest* next = waiting.back();
        waiting.pop_back();
        for (const Dependency& dependency : next->dependencies)
            if (reached.insert(dependency.name.value).second) waiting.push_back(&at(dependency.name.value));
    }
    return reached.contains(other.name());
}

}  // namespace Mln
