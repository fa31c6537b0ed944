// Runs the f32 model on the calibration samples, and gathers the statistics of its products' factors.
#pragma once

#include "driver/calibration/nudges.hpp"
#include "driver/calibration/sample_files.hpp"
#include "frontend/checkpoint/checkpoint.hpp"

namespace Mln {

class OperatorProviders;

/// An operand of a product in an entrypoint's own region.
struct Factor {
    NodeId product = 0;
    int64_t operand = 0;
    size_t channels = 1;  ///< As Statistics takes them.
    std::string pool;     ///< Factors with the same share their statistics.
    /// Set if the product's weights may be nudged.
    std::optional<Footprint> footprint;
};

struct Pool {
    Statistics statistics;
    std::optional<Covariance> covariance;  ///< Set if the weights of its products are to be nudged.
};

using Pools = std::map<std::string, Pool>;

/// No pool of the result is empty. Throws Error if the samples are at fault.
Pools measure(const Graph& graph, const Checkpoint& checkpoint,
              const std::shared_ptr<const OperatorProviders>& providers, std::span<const Factor> factors,
              const SampleFiles& samples, size_t jobs);

/// The elements of these constants.
std::vector<Runtime::Tensor> compute_constants(const Graph& graph, const Checkpoint& checkpoint,
                                               std::span<const Value> constants, size_t jobs);

}  // namespace Mln
