#include "frontend/model.hpp"

#include <algorithm>

#include "frontend/checkpoint/questions.hpp"
#include "frontend/formats/ports.hpp"
#include "frontend/import/boundary.hpp"
#include "frontend/import/model_file.hpp"
#include "frontend/package/package.hpp"
#include "manifest/faults.hpp"
#include "manifest/plan.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

void annotate_policies(Graph& graph, std::span<const PolicyRule> rules) {
    for (const NodeId id : graph.nodes()) {
        const Policy policy = resolve_policy(rules, graph.node(id).path);
        Annotations annotations = graph.node(id).annotations;
        if (policy.dtype) annotations.policy.dtype = policy.dtype->value;
        if (policy.device) annotations.policy.device = policy.device->value;
        if (policy.exact) annotations.policy.exact = policy.exact->value;
        if (policy.winograd) annotations.policy.winograd = policy.winograd->value;
        graph.annotate(id, annotations);
    }
}

/// The path of an input or output exists only for a policy that has nothing but schemes or a width for those.
bool may_name_port(const PolicyRule& rule) {
    const Policy& policy = rule.policy;
    const bool has_width =
        policy.dtype && (policy.dtype->value == DType::Int32 || policy.dtype->value == DType::UInt32);
    const auto is_for_ports = [](const Scheme& scheme) {
        const auto needs_module = [](SchemeSubject subject) {
            return subject == SchemeSubject::Weights || subject == SchemeSubject::Activations;
        };
        return !std::ranges::all_of(scheme.subjects, needs_module) || is_flag(scheme.format.location);
    };
    return (policy.schemes || has_width) &&
           (!policy.schemes || std::ranges::all_of(policy.schemes->value, is_for_ports)) &&
           (!policy.dtype || has_width) && !policy.exact && !policy.winograd &&
           (!policy.device || is_flag(policy.device->location));
}

void check_paths(std::span<const PolicyRule> rules, const Graph& graph, std::vector<std::string> paths) {
    std::vector<PolicyRule> for_modules, for_ports;
    for (const PolicyRule& rule : rules) (may_name_port(rule) ? for_ports : for_modules).push_back(rule);
    Faults faults;
    faults.attempt([&] { check_policy_paths(for_modules, paths); });
    for (const SchemeSubject side : {SchemeSubject::Inputs, SchemeSubject::Outputs})
        for (const Node* port : ports_of(graph, side)) paths.push_back(port_path(*port));
    std::ranges::move(state_paths(graph), std::back_inserter(paths));
    faults.attempt([&] { check_policy_paths(for_ports, paths); });
    faults.raise();
}

/// Each once, though entrypoints and tied parameters repeat them.
std::vector<ExpectedWeight> weights_of(const Graph& graph) {
    std::vector<ExpectedWeight> weights;
    std::set<std::pair<std::string, std::vector<int64_t>>> seen;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Weight) continue;
        ExpectedWeight weight{node.text("key"), node.integers("shape")};
        if (seen.emplace(weight.key, weight.shape).second) weights.push_back(std::move(weight));
    }
    return weights;
}

Model trace_package(const Plan& plan) {
    Package package = load_package(plan);
    check_paths(plan.policies, package.graph, package.paths);
    Checkpoint checkpoint = open_checkpoint(plan.weights);
    check_weights(checkpoint, weights_of(package.graph));
    if (package.ignored_tensors) check_all_used(checkpoint, weights_of(package.graph), *package.ignored_tensors);
    return {std::move(package.graph), std::move(checkpoint)};
}

/// With those of the file's nodes that left nothing in the graph, so that a policy holds for any shapes.
std::vector<std::string> module_paths(const Graph& graph, const Import::Summary& summary) {
    std::set<std::string> paths{"model"};
    for (const NodeId id : graph.nodes()) paths.insert(graph.node(id).path);
    for (const auto& [path, count] : summary.paths) paths.insert(path);
    return {paths.begin(), paths.end()};
}

Model import_model(const Plan& plan, const Path& file) {
    const Import::Reader& reader = Import::reader_of(file);
    Import::Builder builder;
    Import::PlannedBoundary boundary(plan, builder, reader.entrypoints);
    reader.import(file, builder, boundary);
    boundary.check_names();
    if (!std::ranges::all_of(plan.policies, [](const PolicyRule& rule) { return is_flag(rule.path.location); }))
        check_paths(plan.policies, builder.graph(), module_paths(builder.graph(), reader.summarize(file)));
    return builder.finish();
}

}  // namespace

Model load_model(const Plan& plan) {
    Model model = plan.graph.model ? import_model(plan, *plan.graph.model) : trace_package(plan);
    annotate_policies(model.graph, plan.policies);
    return model;
}

void edit_policies(Graph& graph, const std::function<void(NodePolicy&)>& edit) {
    for (const NodeId id : graph.nodes()) {
        Annotations annotations = graph.node(id).annotations;
        edit(annotations.policy);
        graph.annotate(id, annotations);
    }
}

}  // namespace Mln
