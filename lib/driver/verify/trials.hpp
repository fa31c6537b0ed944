// Builds of one model that take different steps, loaded and ready to run.
#pragma once

#include "driver/probes.hpp"
#include "frontend/model.hpp"

namespace Mln {

/// The steps of the graph and of all kernels.
size_t count_steps(const Record& record);
/// The record with only its first steps. Those of the graph come first, and then each kernel's in turn.
Record prefix_of(Record record, size_t steps);

class Trials {
public:
    /// The model and the options must outlive it.
    Trials(const Model& model, const PipelineOptions& pipeline, size_t threads)
        : model_(model), pipeline_(pipeline), threads_(threads) {}

    Compilation replay(const Record& record) const { return replay(model_.graph, record); }
    const Graph& graph() const { return model_.graph; }
    Graph graph_after(const Record& record) const;
    /// The -O0 build without calibration, with every kernel on the CPU.
    Compilation reference(Graph graph) const;
    /// The same compilation, but with these values of each entrypoint's region as further outputs.
    Compilation exposing(const Compilation& compilation, std::span<const Value> values) const;
    Loaded load(const Compilation& compilation) const { return load_build(compilation, model_.checkpoint, pipeline_); }
    /// With zeroed state.
    Executor start(Loaded build) const { return {std::move(build), threads_}; }

private:
    Compilation replay(Graph graph, Record record) const;

    const Model& model_;
    const PipelineOptions& pipeline_;
    size_t threads_;
};

}  // namespace Mln
