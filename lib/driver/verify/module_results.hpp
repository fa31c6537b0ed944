// Finds the values that modules hand on, in two graphs of one model under different policies.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

struct ModuleResult {
    std::string path;
    std::string origin;  ///< The source node that it is the value of.
    Value in_build, in_f32;
};

/// By entrypoint, in the order in which the build computes them.
using ModuleResults = std::map<std::string, std::vector<ModuleResult>>;

/// Both graphs have taken their steps. A result that only one of them has is left out.
ModuleResults match_module_results(const Graph& build, const Graph& in_f32);

}  // namespace Mln
