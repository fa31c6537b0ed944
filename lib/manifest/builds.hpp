// How each build is compiled: with the values of its variables, the builds that it uses, and the root's tools.
#pragma once

#include "manifest/settings.hpp"

namespace Mln {

class BuildPlanner {
public:
    /// Checks the variables and every `uses`. Throws Error.
    explicit BuildPlanner(const PackageGraph& packages);

    /// For a graph build or a native one.
    BuildPlan plan(const Build& build) const;
    /// `nested` are compiled in as well, beside those that `build` uses.
    OrchestrationPlan plan_orchestration(const Build& build, std::span<const Build* const> nested) const;

private:
    using Builds = std::vector<const Build*>;

    /// Without `used`, and with the tools for builds of `kind`.
    BuildPlan alone(const Build& build, BuildKind kind) const;
    /// With the includes and defines of what it uses in its turn, which its own sources need.
    BuildPlan as_used(const Build& build, BuildKind kind) const;
    Builds builds_for(const Build& user, const Manifest& package) const;
    void check_use(const Build& user, const Located<std::string>& use) const;
    void add_used(const Build& user, const Build& added, const Location& use, Builds& used) const;
    Builds used_by(const Build& build) const;

    const PackageGraph& packages_;
    VariableDefines variables_;
    mutable std::map<const Build*, Builds> used_;  ///< What used_by has found.
};

}  // namespace Mln
