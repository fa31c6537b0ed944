// What one call of an entrypoint costs, by module path.
#pragma once

#include "graph/graph.hpp"
#include "report/cost/amount.hpp"
#include "report/roofline.hpp"

namespace Mln::Cost {

struct Figures {
    Amount operations;
    Amount products;  ///< Those of the operations that are the multiply-adds of matrix products and convolutions.
    Amount bytes_moved;
    Amount weight_bytes;
    Amount peak_bytes;   ///< Of the tensors that are live at once, whichever modules made them.
    double seconds = 0;  ///< The sum of the kernels' roofline estimates.

    /// Sums them all but the peak, which is the higher one.
    void add(const Figures& other);
};

struct Machines {
    Roofline cpu, gpu;
};

struct GraphCost {
    /// Of the nodes that have just that path, and not of those below it.
    std::map<std::string, Figures> own;
    std::vector<std::string> order;  ///< The same paths, in the order in which they first run.
    /// A sentence for each node whose work is not known, so that a call may cost more than the figures say.
    std::vector<std::string> unknowns;

    Figures total() const;
    /// Each module with all that is below it.
    std::map<std::string, Figures> by_module() const;
};

/// Each node is visited once, so a shared one counts once. A kernel counts at the path of its main operator, and a
/// weight at that of its first reader. A loop counts for each trip, and a branch as its dearer arm.
GraphCost cost_of(const Graph& graph, const Entrypoint& entrypoint, const Machines& machines);

/// "a", "a.b" and "a.b.c" for the last of those.
std::vector<std::string> modules_around(const std::string& path);

}  // namespace Mln::Cost
