// Looks inside a graph while it runs: makes its values outputs, and feeds their readers from outside.
#pragma once

#include "driver/pipeline.hpp"
#include "frontend/checkpoint/checkpoint.hpp"
#include "runtime/executor.hpp"

namespace Mln {

using Loaded = std::shared_ptr<const LoadedModel>;

/// The nodes of a region whose results depend on its inputs.
std::set<NodeId> varying_nodes(const Graph& graph, RegionId region);
/// Whether its shape follows from those of the inputs, so that it could be one itself.
bool can_be_fed(const Graph& graph, Value value);

/// Adds nodes to a copy of a graph, for a build that is only run here.
class ProbedGraph {
public:
    explicit ProbedGraph(Graph graph) : graph_(std::move(graph)) {}

    const Graph& graph() const { return graph_; }

    /// Makes it the last output of its entrypoint.
    void expose(Value value);
    /// Adds an input to the entrypoint of `beside`. Calls give these after the model's own, in the order of adding.
    Value add_input(Value beside, const TensorType& type);
    /// Makes the readers of `value` read what `replacement` gives, which may use `add`.
    void intercept(Value value, const std::function<Value()>& replacement);
    /// Within `intercept`.
    Value add(Opcode opcode, std::vector<Value> operands, Attributes attributes = {});

private:
    Graph graph_;
    NodeId position_ = 0;  ///< New nodes go before this one.
    std::map<RegionId, size_t> added_inputs_;
};

/// Runs a build of a ProbedGraph. The exposed values come last in the result.
std::vector<Runtime::Tensor> run_probed(Executor& executor, const Metadata::Entrypoint& entry,
                                        std::span<const Runtime::Tensor> inputs,
                                        std::span<const Runtime::TensorView> added_inputs = {});

Loaded load_build(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline);
/// Compiles the graph for this machine's CPU, whatever its policies' devices, with these passes.
Loaded build_here(Graph graph, const Checkpoint& checkpoint, const std::shared_ptr<const OperatorProviders>& providers,
                  std::span<const GraphPass> passes, size_t jobs);

}  // namespace Mln
