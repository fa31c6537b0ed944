// Gets the graph out of a C++ package.
#pragma once

#include "graph/graph.hpp"
#include "manifest/plan.hpp"

namespace Mln {

struct Package {
    Graph graph;
    std::vector<std::string> paths;  ///< Of its modules and parameters, used or not.
    /// If it demands that the checkpoint's tensors be used: patterns for those that need not be.
    std::optional<std::vector<std::string>> ignored_tensors;
    std::vector<std::string> dimensions;  ///< Those that its inputs use.
    std::vector<std::string> points;      ///< The paths at which it applies hooks.
};

/// Compiles the package unless it is cached, and runs it. What it prints goes to standard error. Throws Error.
Package load_package(const Plan& plan);

/// The same for one of the plan's several graphs, which need not have all that the plan names.
Package load_package(const Plan& plan, const GraphPlan& build);

}  // namespace Mln
