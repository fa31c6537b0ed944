// The step that gives a third of a matrix product's multiplications to the adders, and the pass that chooses it.
#pragma once

#include "graph/graph.hpp"
#include "passes/even_weights.hpp"
#include "transform/recorder.hpp"

namespace Mln {

struct UsePairedProducts {
    static constexpr std::string_view name = "UsePairedProducts";
    NodeId product = 0;

    void declare(Arguments& arguments) { arguments.target(product); }
    Refusal check(const Graph& graph) const;
    void apply(Graph& graph) const;
};

/// It pays only on a CPU whose adders work beside its multipliers, so the driver skips it for others. It is
/// accurate only for even weights, so none that `read` does not give are paired.
void choose_paired_products(Recorder<Graph>& recorder, const WeightReader& read);

}  // namespace Mln
