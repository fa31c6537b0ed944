#include "driver/inspect.hpp"

#include "application/application.hpp"
#include "application/operators.hpp"
#include "artifact/artifact.hpp"
#include "artifact/members.hpp"
#include "codegen/target.hpp"
#include "frontend/formats/ports.hpp"
#include "frontend/import/input_shapes.hpp"
#include "frontend/import/model_file.hpp"
#include "frontend/labels.hpp"
#include "manifest/plan.hpp"
#include "runtime/binding.hpp"

namespace Mln {
namespace {

using Import::DeclaredTensor;
using Import::Summary;

DeclaredTensor declare(const std::string& name, const TensorType& type) {
    DeclaredTensor tensor{name, type.dtype, std::string(name_of(type.dtype)), {}, type.quantparam};
    tensor.shape.emplace();
    for (const Index& extent : type.shape)
        tensor.shape->push_back({extent.constant(), extent.constant() ? "" : extent.text()});
    return tensor;
}

std::vector<DeclaredTensor> declare(std::span<const Metadata::Port> ports) {
    std::vector<DeclaredTensor> tensors;
    for (const Metadata::Port& port : ports) {
        TensorType type{port.dtype, port.shape};
        if (!port.scales.empty()) type.quantparam = {port.scales, port.zero_points, port.scale_axis};
        tensors.push_back(declare(port.name, type));
    }
    return tensors;
}

Inspection inspect_artifact(const Artifact& artifact) {
    const Metadata& metadata = artifact.metadata();
    Inspection inspection{
        .dimensions = metadata.dimensions, .artifact = metadata, .application = summary_of(artifact.application())};
    Summary& summary = inspection.summary;
    summary.format =
        fmt::format("Artifact {}, from mlnc {}, for {}", metadata.name, metadata.compiler_version, metadata.triple);
    if (!metadata.cpus.empty()) summary.format += " (" + join(metadata.cpus) + ")";
    if (metadata.gpu) summary.format += " and " + text_of(*metadata.gpu);
    for (const Metadata::Entrypoint& entry : metadata.entrypoints) {
        summary.signatures.push_back({entry.name, declare(entry.inputs), declare(results_of(entry))});
        inspection.dimensions.insert(inspection.dimensions.end(), entry.found.begin(), entry.found.end());
        for (const Metadata::Call& call : entry.calls) {
            ++summary.operators[call.kernel.substr(0, call.kernel.rfind('_'))].count;
            for (const std::string& origin : call.origins) ++summary.paths[origin];
        }
    }
    return inspection;
}

/// As callers see it, so without the state.
Summary::Signature signature_of(const Graph& graph, const Entrypoint& entrypoint) {
    Summary::Signature signature{entrypoint.name};
    for (const NodeId id : graph.nodes(entrypoint.region)) {
        const Node& node = graph.node(id);
        if ((node.opcode != Opcode::Input && node.opcode != Opcode::Output) || node.integer("state") != 0) continue;
        (node.opcode == Opcode::Input ? signature.inputs : signature.outputs)
            .push_back(declare(node.name, port_type(graph, node)));
    }
    return signature;
}

Summary::Weight weight_of(const Node& node, const StoredTensor& stored) {
    DeclaredTensor tensor = declare(node.text("key"), node.results[0]);
    tensor.dtype = stored.dtype;
    tensor.type = stored.type;
    return {std::move(tensor), std::ssize(stored.bytes)};
}

void add_deployment(Inspection& inspection, Model& model, const Plan& plan, const BuildOptions& options) {
    inspection.deployment = deploy(model, plan);
    for (const Diagnostic& warning : model.warnings) options.warn(warning);
}

OperatorProviders providers_of(const Plan& plan) {
    const Target target = plan.target.triple ? find_target(plan.target.triple->value) : find_target();
    return {plan, target.triple};
}

void mark_supplied(Summary& summary, const OperatorProviders& providers) {
    constexpr std::string_view in_tflite = "CUSTOM ";
    for (auto& [name, use] : summary.operators)
        use.supported =
            use.supported || providers.supplies(name.substr(name.starts_with(in_tflite) ? in_tflite.size() : 0));
}

Inspection inspect_package(const Plan& plan, const BuildOptions& options) {
    Model model = providers_of(plan).load_model(plan);
    const Graph& graph = model.graph;
    Inspection inspection{{"Graph package " + plan.name}, graph.dimensions()};
    inspection.is_package = true;
    Summary& summary = inspection.summary;
    std::set<std::string> keys;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode == Opcode::Weight && keys.insert(node.text("key")).second)
            summary.weights.push_back(weight_of(node, model.checkpoint.tensors.at(node.text("key"))));
        if (graph.category(id) == Category::Boundary || graph.category(id) == Category::Source) continue;
        ++summary.operators[std::string(name_of(node.opcode))].count;
        ++summary.paths[node.path];
    }
    add_deployment(inspection, model, plan, options);
    for (const Entrypoint& entrypoint : graph.entrypoints())
        summary.signatures.push_back(signature_of(graph, entrypoint));
    return inspection;
}

Inspection inspect_model(const Path& file) {
    Summary summary = Import::reader_of(file).summarize(file);
    // So that they read as --dim spells them.
    for (Summary::Signature& signature : summary.signatures)
        for (DeclaredTensor& input : signature.inputs)
            for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis)
                if (Import::DeclaredExtent& extent = (*input.shape)[axis]; Import::is_open(extent))
                    extent.name = Import::dimension_name(input, axis);
    return {std::move(summary)};
}

/// A file can be shown before it can be built, as one must see its inputs to give them shapes.
std::optional<Model> try_to_load(const Plan& plan, const OperatorProviders& providers, const BuildOptions& options) {
    try {
        return providers.load_model(plan);
    } catch (const Error& error) {
        for (Diagnostic fault : error.diagnostics()) {
            fault.notes.emplace_back("what the policies give is shown once the model can be built");
            options.warn(fault);
        }
        return std::nullopt;
    }
}

Inspection inspect_graphs(const Plan& plan, const BuildOptions& options) {
    if (!plan.has_graph()) return {{"Package " + plan.name}};
    if (!plan.graph.model || !is_plain_graph(plan)) return inspect_package(plan, options);
    Inspection inspection = inspect_model(*plan.graph.model);
    const OperatorProviders providers = providers_of(plan);
    mark_supplied(inspection.summary, providers);
    if (plan.policies.empty()) return inspection;
    if (std::optional<Model> model = try_to_load(plan, providers, options))
        add_deployment(inspection, *model, plan, options);
    return inspection;
}

std::optional<ApplicationSummary> summary_of(const Plan& plan) {
    ApplicationSummary summary{std::string(name_of(entry_of(plan))), plan.native_entry};
    if (plan.orchestration) summary.parts.push_back({"orchestration", plan.orchestration->wasm.name});
    for (const BuildPlan& provider : plan.providers) summary.parts.push_back({"provider", provider.label});
    for (const AssetPlan& asset : plan.assets) summary.parts.push_back({"asset", asset.name.value});
    return summary.parts.empty() ? std::nullopt : std::optional(summary);
}

}  // namespace

int64_t Inspection::weight_bytes() const {
    int64_t bytes = artifact ? artifact->weight_bytes : 0;
    // A damaged file may claim any size.
    for (const Summary::Weight& weight : summary.weights)
        if (__builtin_add_overflow(bytes, weight.bytes, &bytes)) return INT64_MAX;
    return bytes;
}

Inspection inspect(const BuildOptions& options) {
    if (Import::stands_for_artifact(options.input)) {
        if (options.dtype || options.device || options.format)
            fail("an artifact is built already, so --dtype, --device and --format cannot change it");
        return inspect_artifact(Artifact(options.input));
    }
    Plan plan = plan_for(options);
    if (plan.orchestration) add_owned_modules(plan, build_orchestration(plan).tree.modules);
    Inspection inspection = inspect_graphs(plan, options);
    inspection.application = summary_of(plan);
    return inspection;
}

}  // namespace Mln
