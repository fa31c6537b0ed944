// `mlnc opt`: transforms text IR, for experiments and tests.
#pragma once

#include <optional>
#include <vector>

#include "support/files.hpp"

namespace Mln {

/// These are done in this order: steps, passes, schedule.
struct OptOptions {
    Path input;  ///< A graph, a kernel or a program.
    std::optional<Path> steps;
    std::vector<std::string> passes;  ///< Graph passes, and "lower", which makes a program of a graph.
    bool schedule = false;
    std::vector<std::string> cpus;
    std::optional<std::string> triple, cuda;
};

/// Gives the text of the result.
std::string opt(const OptOptions& options);

/// Those of graphs, then those of loops.
std::vector<std::string> transformation_names();

}  // namespace Mln
