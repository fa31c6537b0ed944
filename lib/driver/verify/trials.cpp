#include "driver/verify/trials.hpp"

#include "graph/text.hpp"

namespace Mln {

size_t count_steps(const Record& record) {
    size_t count = record.graph_steps.size();
    for (const KernelRecord& kernel : record.kernels) count += kernel.steps.size();
    return count;
}

Record prefix_of(Record record, size_t steps) {
    const auto cut = [&](std::vector<Step>& list) {
        list.resize(std::min(list.size(), steps));
        steps -= list.size();
    };
    cut(record.graph_steps);
    for (KernelRecord& kernel : record.kernels) cut(kernel.steps);
    return record;
}

Compilation Trials::replay(Graph graph, Record record) const {
    PipelineOptions options = pipeline_;
    options.replay = std::move(record);
    options.offloads_the_rest = true;
    Dumps none;
    return run_pipeline(std::move(graph), options, none);
}

Graph Trials::graph_after(const Record& record) const {
    PipelineOptions options = pipeline_;
    options.replay = record;
    return transformed(model_.graph, options);
}

Compilation Trials::reference(Graph graph) const {
    edit_policies(graph, [](NodePolicy& policy) { policy.device = Device::Local; });
    PipelineOptions options = pipeline_;
    options.replay.reset();
    options.calibrate = nullptr;
    for (const GraphPass& pass : options.optimizer.passes) options.disabled.emplace(pass.name);
    for (const std::string& pass : optional_passes()) options.disabled.insert(pass);
    Dumps none;
    return run_pipeline(std::move(graph), options, none);
}

/// More outputs leave the kernels as they are, so their steps still apply. They would have hindered the graph's steps.
Compilation Trials::exposing(const Compilation& compilation, std::span<const Value> values) const {
    ProbedGraph probed(compilation.graph);
    for (const Value value : values) probed.expose(value);
    Record record = compilation.record;
    record.graph_hash = structural_hash(probed.graph());
    record.graph_steps.clear();
    return replay(probed.graph(), std::move(record));
}

}  // namespace Mln
