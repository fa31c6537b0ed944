// Holds a build against the manifest's [budget].
#pragma once

#include "artifact/metadata.hpp"
#include "driver/outputs.hpp"
#include "report/cost/graph_cost.hpp"

namespace Mln {

/// A limit, and what the build needs of it.
struct BudgetUse {
    std::string key;  ///< "memory", "size" or "operations".
    Located<int64_t> limit;
    long double needed = 0;
    std::string subject;                    ///< What needs it, as in "a call of forward".
    std::vector<std::string> explanations;  ///< Of what the figure is made, and its biggest contributors.
    bool is_partial = false;                ///< The build needs more, which is not known.

    std::string_view unit() const { return key == "operations" ? "" : "B"; }
    bool is_over() const { return needed > static_cast<long double>(limit.value); }
};

/// The workspaces for one thread, and the state.
int64_t memory_of(const Metadata::Entrypoint& entrypoint);

/// For each limit that is set, of the entrypoint that needs most. `costs` are those of the transformed graph's
/// entrypoints. No code exists yet, so the size is that of the weights alone.
std::vector<BudgetUse> budget_uses(const BudgetPlan& budget, const Metadata& metadata,
                                   std::span<const Cost::GraphCost> costs);

/// Checks one build, as early as each figure is known. It costs nothing where there is no budget.
class BudgetCheck {
public:
    /// For an application that has no graph.
    explicit BudgetCheck(const OutputOptions& options) : options_(options) {}
    /// Throws Error if the operations, the memory or the weights alone are over.
    BudgetCheck(const OutputOptions& options, const Graph& graph, const Metadata& metadata, const Target& target);

    /// Throws Error if the file is over.
    void check_size(const Path& file) const;

private:
    const OutputOptions& options_;
    int64_t weight_bytes_ = 0;
    std::vector<Cost::GraphCost> costs_;
};

}  // namespace Mln
