// `mlnc opt --run`: runs text IR as it was and as it has become on the same inputs, and compares the outputs.
#pragma once

#include <mln/runtime/tensor.hpp>

#include "driver/verify/comparison.hpp"
#include "graph/graph.hpp"
#include "loop/host.hpp"
#include "runtime/extents.hpp"

namespace Mln {

/// Text IR of any kind, as a program.
struct Runnable {
    Program program;
    /// What the program was lowered from, if that is known. It has the recipes of the constants.
    std::optional<Graph> graph;
    bool is_lone_kernel = false;
};

/// With one function, whose inputs are the kernel's inputs and constants.
Runnable runnable(Kernel kernel);

struct TrialOptions {
    std::vector<std::string> inputs;      ///< [NAME=]FILE. None means seeded ones.
    std::vector<std::string> dimensions;  ///< NAME=N.
    std::string entrypoint;               ///< Empty means the first.
    unsigned seed = 0;
};

struct TrialRun {
    DimensionValues dimensions;
    std::vector<Runtime::Tensor> outputs;  ///< Of the IR as it has become.
    // One for each output.
    std::vector<std::string> names;
    std::vector<Difference> differences;
};

/// Weights are seeded. Throws Error if the inputs do not fit, or either call fails.
TrialRun run_both(const Runnable& before, const Runnable& after, const TrialOptions& options);

}  // namespace Mln
