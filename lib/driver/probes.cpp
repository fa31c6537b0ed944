#include "driver/probes.hpp"

#include <algorithm>

#include "driver/outputs.hpp"
#include "frontend/model.hpp"
#include "graph/lower.hpp"

namespace Mln {
namespace {

/// A model may declare inputs anywhere among its nodes, so the added ones are found by name.
std::string added_input_name(size_t number) {
    return fmt::format("%probe {}", number);
}

/// This machine, with no more than AVX2. Wider vectors would add in another order, and a last bit can move a range, so
/// the machines of one build farm would calibrate a model differently.
Target common_target() {
    Target host = find_target();
    if (host.architecture != Target::Architecture::X86) return host;
    Target common = find_target({}, "x86-64-v3");
    return includes(host, common) ? common : host;
}

}  // namespace

std::set<NodeId> varying_nodes(const Graph& graph, RegionId region) {
    std::set<NodeId> varying;
    const auto varies = [&](Value operand) { return varying.contains(operand.node); };
    for (const NodeId id : graph.nodes(region))
        if (graph.node(id).opcode == Opcode::Input || std::ranges::any_of(graph.node(id).operands, varies))
            varying.insert(id);
    return varying;
}

bool can_be_fed(const Graph& graph, Value value) {
    const TensorType& type = graph.type(value);
    const auto is_found = [&](const Index& extent) { return depends_on_data(extent, graph.dimensions()); };
    return type.status == ShapeStatus::Valid && !type.sparsityparam && std::ranges::none_of(type.shape, is_found) &&
           graph.producer(value).opcode != Opcode::UpdateRegion;
}

void ProbedGraph::expose(Value value) {
    graph_.append(graph_.region_of(value.node),
                  {.opcode = Opcode::Output, .operands = {value}, .name = text_of(value)});
}

Value ProbedGraph::add_input(Value beside, const TensorType& type) {
    const RegionId region = graph_.region_of(beside.node);
    return {graph_.insert_before(graph_.nodes(region).front(), {.opcode = Opcode::Input,
                                                                .attributes = type_attributes(type),
                                                                .name = added_input_name(added_inputs_[region]++)})};
}

void ProbedGraph::intercept(Value value, const std::function<Value()>& replacement) {
    const Node& producer = graph_.producer(value);
    graph_.annotate(producer.id, {producer.annotations.policy, Placement::Own});
    const std::multiset<NodeId> readers = graph_.readers(value.node);
    position_ = std::ranges::min(readers, [&](NodeId a, NodeId b) { return graph_.precedes(a, b); });
    const Value replaced = replacement();
    for (const NodeId reader : readers)
        for (size_t i = 0; i < graph_.node(reader).operands.size(); ++i)
            if (graph_.node(reader).operands[i] == value) graph_.set_operand(reader, i, replaced);
}

Value ProbedGraph::add(Opcode opcode, std::vector<Value> operands, Attributes attributes) {
    return {graph_.insert_before(position_, {opcode, std::move(operands), std::move(attributes)})};
}

std::vector<Runtime::Tensor> run_probed(Executor& executor, const Metadata::Entrypoint& entry,
                                        std::span<const Runtime::Tensor> inputs,
                                        std::span<const Runtime::TensorView> added_inputs) {
    std::map<std::string, Runtime::TensorView> added;
    for (size_t i = 0; i < added_inputs.size(); ++i) added[added_input_name(i)] = added_inputs[i];
    std::vector<Runtime::TensorView> views;
    views.reserve(entry.inputs.size());
    for (auto own = inputs.begin(); const Metadata::Port& port : entry.inputs)
        views.push_back(added.contains(port.name) ? added.at(port.name) : own++->view());
    return executor.run(views, entry.name);
}

Loaded load_build(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline) {
    const TemporaryFolder folder;
    return std::make_shared<const LoadedModel>(write_only_artifact(compilation, checkpoint, pipeline, folder.path()));
}

Loaded build_here(Graph graph, const Checkpoint& checkpoint, const std::shared_ptr<const OperatorProviders>& providers,
                  std::span<const GraphPass> passes, size_t jobs) {
    edit_policies(graph, [](NodePolicy& policy) { policy.device = Device::Local; });
    const PipelineOptions pipeline{
        .target = common_target(), .jobs = jobs, .optimizer = {passes}, .providers = providers};
    Dumps none;
    return load_build(run_pipeline(std::move(graph), pipeline, none), checkpoint, pipeline);
}

}  // namespace Mln
