#include "frontend/model.hpp"

#include <algorithm>

#include "frontend/checkpoint/questions.hpp"
#include "frontend/custom/supplied.hpp"
#include "frontend/formats/ports.hpp"
#include "frontend/import/boundary.hpp"
#include "frontend/import/model_file.hpp"
#include "frontend/labels.hpp"
#include "frontend/merge.hpp"
#include "frontend/package/hooks.hpp"
#include "frontend/package/package.hpp"
#include "manifest/faults.hpp"
#include "manifest/plan.hpp"
#include "ops/operators.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Names = std::vector<std::string>;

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

Model trace_package(const Plan& plan, const SuppliedOperators& supplied) {
    Package package = load_package(plan);
    check_custom_nodes(package.graph, supplied);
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

bool has_written_policy(const Plan& plan) {
    return !std::ranges::all_of(plan.policies, [](const PolicyRule& rule) { return is_flag(rule.path.location); });
}

Model import_model(const Plan& plan, const Path& file, const SuppliedOperators& supplied) {
    const Import::Reader& reader = Import::reader_of(file);
    Import::Builder builder;
    Import::PlannedBoundary boundary(plan, builder, reader.entrypoints);
    reader.import(file, builder, boundary, supplied);
    Import::check_names(plan, boundary.names());
    if (has_written_policy(plan))
        check_paths(plan.policies, builder.graph(), module_paths(builder.graph(), reader.summarize(file)));
    return builder.finish();
}

void append(Names& names, const Names& more) {
    names.insert(names.end(), more.begin(), more.end());
}

/// A checkpoint of several models has the keys of each under its label, or under the end of that, as PyTorch saves the
/// children of a module. One of a single model has them bare.
std::string key_prefix(std::string label, const Graph& graph, const Checkpoint& checkpoint) {
    const std::vector<ExpectedWeight> weights = weights_of(graph);
    for (label += '.'; label.size() > 1; label.erase(0, label.find('.') + 1))
        if (std::ranges::any_of(weights,
                                [&](const auto& each) { return checkpoint.tensors.contains(label + each.key); }))
            return label;
    return "";
}

/// Loads several graphs into one. What the manifest names need only be in one of them.
class Assembly {
public:
    Assembly(const Plan& plan, const SuppliedOperators& supplied)
        : plan_(plan), supplied_(supplied), whole_{Graph(builtin_operators()), open_checkpoint(plan.weights)} {}

    Model load() {
        const Checkpoint given = whole_.checkpoint;
        for (const GraphPlan* build : graphs_of(plan_)) build->model ? add_file(*build) : add_package(*build, given);
        Faults faults;
        faults.attempt([&] { Import::check_names(plan_, names_); });
        faults.attempt([&] { check_hooks(plan_.hooks, points_, paths_); });
        faults.attempt([&] { check_paths(plan_.policies, whole_.graph, paths_); });
        faults.raise();
        if (ignored_) check_all_used(given, weights_of(whole_.graph), *ignored_);
        return std::move(whole_);
    }

private:
    void add_package(const GraphPlan& build, const Checkpoint& given) {
        Package package = load_package(plan_, build);
        check_custom_nodes(package.graph, supplied_);
        claim_root(package.paths.front(), build);
        const std::string keys = key_prefix(build.label, package.graph, given);
        std::vector<ExpectedWeight> weights = weights_of(package.graph);
        for (ExpectedWeight& weight : weights) weight.key.insert(0, keys);
        check_weights(given, weights);
        merge_into(whole_.graph, package.graph, {entrypoint_prefix(build), keys});
        append(names_.dimensions, package.dimensions);
        append(points_, package.points);
        append(paths_, package.paths);
        if (package.ignored_tensors) append(ignored_ ? *ignored_ : ignored_.emplace(), *package.ignored_tensors);
    }

    void add_file(const GraphPlan& build) {
        const std::string root = build.label.empty() ? "model" : build.label, keys = root + ":";
        claim_root(root, build);
        const Path& file = build.model.value();
        const Import::Reader& reader = Import::reader_of(file);
        Import::Builder builder;
        Import::PlannedBoundary boundary(plan_, builder, Import::Entrypoints::Several);
        reader.import(file, builder, boundary, supplied_);
        Import::BoundaryNames names = boundary.names();
        append(names_.inputs, names.inputs);
        append(names_.dimensions, names.dimensions);
        names_.boundable.merge(names.boundable);
        const Import::Summary summary = has_written_policy(plan_) ? reader.summarize(file) : Import::Summary{};
        for (const std::string& path : module_paths(builder.graph(), summary)) paths_.push_back(under_root(path, root));

        const Model part = builder.finish();
        merge_into(whole_.graph, part.graph, {entrypoint_prefix(build), keys, root});
        for (const auto& [key, tensor] : part.checkpoint.tensors) whole_.checkpoint.tensors[keys + key] = tensor;
        whole_.warnings.insert(whole_.warnings.end(), part.warnings.begin(), part.warnings.end());
    }

    void claim_root(const std::string& root, const GraphPlan& build) {
        if (!roots_.insert(root).second)
            throw Error(Diagnostic{"two graphs have the path " + quote(root), build.location, {"label or rename one"}});
    }

    const Plan& plan_;
    const SuppliedOperators& supplied_;
    Model whole_;
    Import::BoundaryNames names_;
    Names points_, paths_;
    std::set<std::string> roots_;
    std::optional<Names> ignored_;
};

}  // namespace

Model load_model(const Plan& plan) {
    return load_model(plan, {});
}

Model load_model(const Plan& plan, const SuppliedOperators& supplied) {
    Model model = !is_plain_graph(plan) ? Assembly(plan, supplied).load()
                  : plan.graph.model    ? import_model(plan, *plan.graph.model, supplied)
                                        : trace_package(plan, supplied);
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
