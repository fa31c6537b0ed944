#include "manifest/contents.hpp"

#include <algorithm>

#include "manifest/deployment.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

template <typename T>
void add_once(std::vector<const T*>& list, const T* item) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
}

template <typename T>
void put_first(std::vector<const T*>& list, const T* item) {
    std::erase(list, item);
    list.insert(list.begin(), item);
}

/// Only its code tells what an export is. But beside other builds, one that gives just hooks and codecs is no model.
bool is_model(const Build& build, const Manifest& package) {
    if (build.kind != BuildKind::Graph) return false;
    const auto may_be_module = [&](const Located<std::string>& name) {
        return package.builds.size() == 1 || !is_hook_or_codec(package, name.value);
    };
    return build.plan.model || std::ranges::any_of(build.plan.exports, may_be_module);
}

class Gatherer {
public:
    explicit Gatherer(const PackageGraph& packages) : packages_(packages) {}

    const Contents& of(const Manifest& package) {
        if (const auto known = known_.find(&package); known != known_.end()) return known->second;
        const auto borrowed = foreign_entrypoint(package.root);
        Contents contents = borrowed ? of(packages_.at(*borrowed)) : own_contents(package);
        add_providers(package, contents);
        if (package.entrypoint && package.entrypoint->value.find(':') != std::string::npos)
            choose(find_export(packages_, *package.entrypoint), contents);
        contents.layers.push_back(&package);
        return known_[&package] = std::move(contents);
    }

    /// The package's own, and those of the packages that its builds use.
    void add_providers(const Manifest& package, Contents& contents) {
        for (const Build& build : package.builds) {
            if (build.is_provider()) add_once(contents.providers, &build);
            for (const Located<std::string>& use : build.uses)
                for (const Build* provider : of(packages_.at(use.value)).providers)
                    add_once(contents.providers, provider);
        }
    }

private:
    Contents own_contents(const Manifest& package) {
        Contents contents;
        for (const Build& build : package.builds) {
            if (is_model(build, package)) contents.graphs.push_back(&build);
            if (build.has_forward() && !contents.native_entry) contents.native_entry = {&build, {"forward"}};
        }
        for (const Build& build : package.builds) {
            if (build.kind == BuildKind::Graph) continue;
            if (build.kind == BuildKind::Orchestration && !build.plan.sources.empty())
                contents.orchestrations.push_back(&build);
            for (const Located<std::string>& use : build.uses) add_used(package, packages_.at(use.value), contents);
        }
        return contents;
    }

    /// What an orchestration or a provider of `user` gets from a package, beside code and providers.
    void add_used(const Manifest& user, const Manifest& package, Contents& contents) {
        const Contents& used = of(package);
        for (const Manifest* layer : used.layers) add_once(contents.layers, layer);
        for (const Build* graph : used.graphs)
            if (!is_library_of(user, *graph)) add_once(contents.graphs, graph);
        contents.models.insert(contents.models.end(), used.models.begin(), used.models.end());
    }

    /// A graph whose code is part of the package's own is not deployed a second time.
    static bool is_library_of(const Manifest& package, const Build& graph) {
        return graph.has_code() && std::ranges::any_of(package.builds, [&](const Build& build) {
                   return is_model(build, package) &&
                          std::ranges::count(build.uses, graph.plan.name, &Located<std::string>::value) != 0;
               });
    }

    static void choose(const Export& chosen, Contents& contents) {
        const Build& build = *chosen.build;
        contents.native_entry.reset();
        if (build.kind == BuildKind::Orchestration) return put_first(contents.orchestrations, &build);
        contents.orchestrations.clear();
        if (build.kind == BuildKind::Native) {
            contents.native_entry = chosen;
            return;
        }
        // A graph of a package that borrows its model takes that model's place.
        if (std::ranges::count(contents.graphs, &build) == 0) contents.graphs.clear();
        put_first(contents.graphs, &build);
        contents.models.insert(contents.models.begin(), chosen);
    }

    const PackageGraph& packages_;
    std::map<const Manifest*, Contents> known_;
};

void check_distinct(std::span<const Build* const> builds, const auto& label_of, std::string_view kind) {
    std::map<std::string, const BuildPlan*> seen;
    for (const Build* build : builds) {
        const std::string& label = std::invoke(label_of, *build);
        const auto [first, is_new] = seen.emplace(label, &build->plan);
        if (is_new) continue;
        throw Error(Diagnostic{fmt::format("two {} builds would go into the artifact {}", kind,
                                           label.empty() ? "without a label" : "as " + quote(label)),
                               first->second->location,
                               {"the other is at " + line_of(build->plan.location.value_or(Location{})),
                                fmt::format("give one a label of its own, as in [build.{}.LABEL]", kind)}});
    }
}

}  // namespace

Contents contents_of(const PackageGraph& packages) {
    return Gatherer(packages).of(packages.root());
}

void add_hook(const PackageGraph& packages, const Build& build, Contents& contents) {
    if (build.kind == BuildKind::Orchestration) add_once(contents.orchestrations, &build);
    Gatherer(packages).add_providers(packages.at(build.plan.name), contents);
}

void check_labels(const Contents& contents) {
    check_distinct(contents.graphs, [](const Build& build) { return build.plan.label; }, "graph");
    check_distinct(contents.providers, &Build::provider_label, "native");
}

Entry deployment_of(const PackageGraph& packages, const Contents& contents) {
    Entry deployment;
    std::vector<const Manifest*> with_weights;
    for (const Manifest* layer : contents.layers) {
        deployment = deployment_of(layer->root, deployment);
        if (!layer->root.find("weights")) continue;
        std::erase_if(with_weights, [&](const Manifest* earlier) { return packages.depends_on(*layer, *earlier); });
        with_weights.push_back(layer);
    }
    if (with_weights.size() < 2) return deployment;
    throw Error(Diagnostic{fmt::format("packages {} and {} both have [weights], and an artifact has one",
                                       quote(with_weights[0]->name()), quote(with_weights[1]->name())),
                           with_weights[1]->root.find("weights")->key_location,
                           {"list the files of both as `paths` under [weights] in " + packages.root().file.string()}});
}

}  // namespace Mln
