// `mlnc cost`: what a model needs as it is loaded, and as a build leaves it. No code is generated.
#pragma once

#include "driver/budget.hpp"
#include "driver/build.hpp"

namespace Mln {

struct EntrypointCost {
    std::string name;
    Cost::GraphCost before, after;
    int64_t memory_bytes = 0;  ///< As the budget counts them.
};

struct ModelCost {
    std::string name;
    std::vector<Dimension> dimensions;
    std::vector<Roofline> rooflines;  ///< The CPU's, and the GPU's if the policy asks for one.
    int64_t weight_bytes = 0;         ///< As they are stored, for all entrypoints.
    std::vector<EntrypointCost> entrypoints;
    std::vector<BudgetUse> budget;
};

/// The estimates are for so many threads of the newest of the target's CPUs. Throws Error where a build would, but not
/// because of the budget.
ModelCost cost_of_model(const BuildOptions& options, int threads = 1);

}  // namespace Mln
