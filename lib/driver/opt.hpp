// `mlnc opt`: transforms text IR, for experiments and tests.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "driver/trial_run/trial_run.hpp"
#include "support/diagnostic.hpp"
#include "support/files.hpp"

namespace Mln {

/// These are done in this order: steps, typed steps, passes, schedule, run.
struct OptOptions {
    Path input;  ///< A graph, a kernel or a program.
    std::optional<Path> steps;
    std::vector<std::string> typed_steps;  ///< As parse_step reads them.
    std::optional<std::string> kernel;     ///< The one of a program's kernels that takes the steps.
    std::vector<std::string> passes;       ///< Graph passes, and "lower", which makes a program of a graph.
    bool schedule = false;
    std::vector<std::string> cpus;
    std::optional<std::string> triple, cuda;
    bool run = false;
    TrialOptions trial;
    std::optional<std::string> cache;  ///< The URL at which RPCNodeTransform looks steps up.
    std::function<void(const Diagnostic&)> warn = [](const Diagnostic&) {};
};

struct OptResult {
    std::string text;
    std::optional<TrialRun> run;
};

OptResult opt(const OptOptions& options);

/// Those of graphs, then those of loops.
std::vector<std::string> transformation_names();

}  // namespace Mln
