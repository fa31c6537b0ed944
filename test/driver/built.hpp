// Takes a graph through the whole driver, and runs the artifact.
#pragma once

#include <mln/runtime/session.hpp>

#include "driver/pipeline.hpp"
#include "frontend/checkpoint/checkpoint.hpp"
#include "ops/interpreter.hpp"

namespace Mln::Test {

PipelineOptions optimised();
/// As with -O0.
PipelineOptions plain();

/// The same options for cuda-sim, and the graph with every node on cuda.
PipelineOptions simulated(PipelineOptions options = optimised());
Graph on_cuda(Graph graph);

Compilation compile_graph(const Graph& graph, const PipelineOptions& options = optimised());

/// The weights are those that the Interpreter uses.
Runtime::Model build_model(const Compilation& compilation, const PipelineOptions& options = optimised());
Runtime::Model build_model(const Compilation& compilation, const Checkpoint& weights, const PipelineOptions& options);

/// Outputs and a new workspace start poisoned.
std::vector<Array> run(Runtime::Session& session, const std::vector<Array>& inputs, std::string_view entrypoint = {});

}  // namespace Mln::Test
