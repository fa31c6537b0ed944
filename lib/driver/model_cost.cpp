#include "driver/model_cost.hpp"

#include "driver/describe.hpp"

namespace Mln {
namespace {

Compilation compile_with_dumps(Subject& subject, const BuildOptions& options) {
    std::optional<Compilation> compilation;
    with_dumps(subject, options,
               [&](Dumps& dumps) { compilation = run_pipeline(subject.model.graph, subject.pipeline, dumps); });
    return std::move(compilation.value());
}

}  // namespace

ModelCost cost_of_model(const BuildOptions& options, int threads) {
    Subject subject = load_subject(options);
    const Graph& loaded = subject.model.graph;
    const Compilation compilation = compile_with_dumps(subject, options);
    const Metadata metadata = describe(compilation, subject.pipeline, subject.output.name);

    const Target target = subject.pipeline.targets().back();
    const Cost::Machines machines{roofline_of(target, Device::Local, threads), roofline_of(target, Device::Cuda)};
    ModelCost model{metadata.name, compilation.graph.dimensions(), {machines.cpu}, metadata.weight_bytes};
    if (asks_for_gpu(loaded)) model.rooflines.push_back(machines.gpu);

    std::vector<Cost::GraphCost> transformed;
    for (size_t i = 0; i < metadata.entrypoints.size(); ++i) {
        transformed.push_back(Cost::cost_of(compilation.graph, compilation.graph.entrypoints().at(i), machines));
        model.entrypoints.push_back({metadata.entrypoints[i].name,
                                     Cost::cost_of(loaded, loaded.entrypoints().at(i), machines), transformed.back(),
                                     memory_of(metadata.entrypoints[i])});
    }
    model.budget = budget_uses(subject.plan.budget, metadata, transformed);
    return model;
}

}  // namespace Mln
