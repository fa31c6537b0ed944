// Which builds go into an artifact, and where a call starts: what `[entrypoint]` and `uses` come to.
#pragma once

#include "manifest/dependencies.hpp"

namespace Mln {

/// An export, with the build that lists it.
struct Export {
    const Build* build = nullptr;
    Located<std::string> name;
};

/// Finds "package:export" or "package:label.export" among builds of every kind. Throws Error.
Export find_export(const PackageGraph& packages, const Located<std::string>& name);

/// It points into the packages.
struct Contents {
    /// The packages whose deployment sections count, each after those that it depends on.
    std::vector<const Manifest*> layers;
    std::vector<const Build*> graphs, providers;
    std::vector<Export> models;                ///< The exports that an `[entrypoint]` has chosen as graphs' models.
    std::vector<const Build*> orchestrations;  ///< A call starts at the first, and the others are compiled into it.
    std::optional<Export> native_entry;
};

/// Those of the root. Throws Error.
Contents contents_of(const PackageGraph& packages);

/// Adds what it takes to run a hook that `build` exports.
void add_hook(const PackageGraph& packages, const Build& build, Contents& contents);

/// Throws Error if two graphs, or two providers, would have the same names.
void check_labels(const Contents& contents);

/// The layers' sections, each laid over those before it. Throws Error.
Entry deployment_of(const PackageGraph& packages, const Contents& contents);

}  // namespace Mln
