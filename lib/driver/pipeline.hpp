// From a graph to a host program that is ready for code generation.
#pragma once

#include <set>

#include "codegen/variant.hpp"
#include "graph/graph.hpp"
#include "loop/transformations.hpp"
#include "passes/even_weights.hpp"
#include "passes/passes.hpp"
#include "report/dumps.hpp"
#include "report/tuning_summary.hpp"
#include "schedule/constant_plan.hpp"
#include "schedule/open_sizes.hpp"
#include "transform/record.hpp"

namespace Mln {

class OperatorProviders;
struct StepSources;

/// What chooses the steps, and the transformations that they may name.
struct Optimizer {
    std::span<const GraphPass> passes = graph_passes();
    const Registry<Graph>* graph_registry = &graph_transformations();
    void (*schedule)(Recorder<Kernel>&, const CpuTraits&) = schedule_for_cpu;
    const Registry<Kernel>* loop_registry = &loop_transformations();
    void (*schedule_on_gpu)(Recorder<Kernel>&, const GpuTraits&) = schedule_for_gpu;
};

struct PipelineOptions {
    Target target;  ///< Of several CPUs, the oldest.
    /// The optional passes to leave out.
    std::set<std::string> disabled;
    /// Steps to take in place of those that the passes would choose.
    std::optional<Record> replay;
    size_t jobs = 1;
    Optimizer optimizer;
    int64_t ordinal = 0;  ///< Of the GPU that the model asks for.
    /// A GPU kernel for which `replay` has no steps is as with -O0, and not left to one thread. Bisecting wants that.
    bool offloads_the_rest = false;
    /// Takes the steps that need the ranges of values. Without it, integer dtypes leave products as they are.
    std::function<void(Recorder<Graph>&)> calibrate;
    std::set<std::string> volatile_keys;  ///< Of the weights whose pages are released after each call.
    /// The further CPUs that the build has a variant for, each more capable than the last.
    std::vector<Target> newer_targets;
    /// Whether the weight of that key holds only zeros.
    std::function<bool(const std::string&)> is_all_zero;
    HotSizes hot_sizes;
    WeightReader read_weight;
    /// For builds that run here, if the graph has custom operators.
    std::shared_ptr<const OperatorProviders> providers;
    /// Where kernels' steps are looked up before the strategy is asked. A replay and -O0 do not look.
    std::shared_ptr<const StepSources> tuned;

    std::vector<Target> targets() const;
};

struct Compilation {
    Graph graph;  ///< After its steps. It holds the recipes of the constants.
    Program program;
    ConstantPlan constants;
    Record record;
    std::map<std::string, Index> float_operations;  ///< By kernel.
    /// Why operators are on the CPU though the policy asks for cuda, by their origins.
    std::map<std::string, std::string> fallbacks;
    /// `program` as it is scheduled for each of the newer targets. All share the constants.
    std::vector<Program> newer_programs;
    std::optional<TuningSummary> tuning;  ///< If steps were looked up.
};

/// They point into the arguments.
std::vector<Variant> variants_of(const Compilation& compilation, const PipelineOptions& options);

/// The passes that may be disabled, each once, in running order.
std::vector<std::string> optional_passes();

/// Whether the policy of any node names cuda.
bool asks_for_gpu(const Graph& graph);

/// Only the graph's steps.
Graph transformed(Graph graph, const PipelineOptions& options);

Compilation run_pipeline(Graph graph, const PipelineOptions& options, Dumps& dumps);

}  // namespace Mln
