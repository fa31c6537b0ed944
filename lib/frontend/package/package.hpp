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
};

/// Compiles the package unless it is cached, and runs it. What it prints goes to standard error. Throws Error.
Package load_package(const Plan& plan);

}  // namespace Mln
