#include "driver/describe.hpp"

#include <algorithm>

#include "graph/custom.hpp"
#include "schedule/memory_plan.hpp"
#include "schedule/placement.hpp"

namespace Mln {
namespace {

using Kernels = std::map<std::string, const Kernel*>;

/// Adds the calls, checks and transfers of a function to its entrypoint.
class BodyDescriber {
public:
    BodyDescriber(const Compilation& compilation, const Kernels& kernels, Metadata::Entrypoint& entrypoint)
        : compilation_(compilation), kernels_(kernels), entrypoint_(entrypoint) {}

    void describe(const Host::Function& function) {
        for (const Host::Buffer& buffer : function.buffers) buffers_[buffer.name] = &buffer;
        Host::walk(function.body, [&](const Host::Statement& statement) {
            if (const auto* call = std::get_if<Host::Call>(&statement.node)) add(*call);
            if (const auto* copy = std::get_if<Host::Copy>(&statement.node)) add(*copy);
            if (const auto* check = std::get_if<Host::Check>(&statement.node))
                entrypoint_.checks.push_back({check->value, check->reason});
        });
    }

private:
    void add(const Host::Call& call) {
        const Kernel& kernel = *kernels_.at(call.kernel);
        entrypoint_.calls.push_back(
            {call.kernel, call.origins,
             bound_in_advance(compilation_.float_operations.at(call.kernel), compilation_.program.dimensions),
             kernel.device, kernel.device == Device::Local ? fallback_of(call) : ""});
        entrypoint_.waits |= kernel.device == Device::Cuda && checks_indices(kernel);
        for (size_t i = 0; i < call.arguments.size(); ++i)
            if (kernel.arguments[i].role == Role::Output)
                contents_[call.arguments[i]] = call.origins.empty() ? call.kernel : call.origins.back();
    }

    void add(const Host::Copy& copy) {
        const Host::Buffer &from = *buffers_.at(copy.from), &to = *buffers_.at(copy.to);
        const std::string& value = contents_[copy.to] = name_of_value(from);
        if (from.device == to.device) return;
        entrypoint_.transfers.push_back({value, to.device, bytes_of(from.dtype, from.shape)});
        entrypoint_.waits |= to.device == Device::Local;
    }

    std::string fallback_of(const Host::Call& call) const {
        for (const std::string& origin : call.origins)
            if (compilation_.fallbacks.contains(origin)) return compilation_.fallbacks.at(origin);
        return "";
    }

    /// That of the input, output or state, or else of the operator that computed it.
    std::string name_of_value(const Host::Buffer& buffer) const {
        if (buffer.storage == Host::Storage::View) return name_of_value(*buffers_.at(buffer.source));
        return contents_.contains(buffer.name) && buffer.source.empty() ? contents_.at(buffer.name) : buffer.source;
    }

    const Compilation& compilation_;
    const Kernels& kernels_;
    Metadata::Entrypoint& entrypoint_;
    std::map<std::string, const Host::Buffer*> buffers_;
    std::map<std::string, std::string> contents_;
};

Metadata::Entrypoint describe(const Host::Function& function, const Compilation& compilation, const Kernels& kernels) {
    const auto bound = [&](const Index& bytes) { return bound_of(bytes, compilation.program, function); };
    Metadata::Entrypoint entrypoint{function.name, {}, {}, bound(function.state_bytes)};
    entrypoint.device_bytes = bound(function.device_bytes);
    for (const Host::Buffer& buffer : function.buffers) {
        const Metadata::Port port{
            .name = buffer.source, .dtype = buffer.dtype, .shape = buffer.shape, .device = buffer.device};
        if (buffer.storage == Host::Storage::Input) entrypoint.inputs.push_back(port);
        if (buffer.storage == Host::Storage::Output) entrypoint.outputs.push_back(port);
    }
    entrypoint.found = found_in_outputs(function, compilation.program.dimensions);
    BodyDescriber(compilation, kernels, entrypoint).describe(function);
    return entrypoint;
}

void add_encodings(Metadata::Entrypoint& entrypoint, const Graph& graph, RegionId region) {
    auto input = entrypoint.inputs.begin(), output = entrypoint.outputs.begin();
    for (const NodeId id : graph.nodes(region)) {
        const Node& node = graph.node(id);
        if ((node.opcode != Opcode::Input && node.opcode != Opcode::Output) || node.integer("state") != 0) continue;
        Metadata::Port& port = node.opcode == Opcode::Input ? *input++ : *output++;
        if (const auto& quant = graph.type(node.operands.empty() ? Value{id} : node.operands[0]).quantparam)
            port = {port.name, port.dtype, port.shape, quant->scales, quant->zero_points, quant->axis, port.device};
        port.format = node.text("format");
    }
}

void describe_state(const Program& program, Metadata& metadata) {
    std::map<std::pair<int64_t, std::string>, Metadata::Port> tensors;
    std::set<std::string> fills;
    for (const Host::Function& function : program.functions) {
        for (const Host::Buffer& buffer : function.buffers)
            if (buffer.storage == Host::Storage::State)
                tensors[{buffer.place->evaluate({}), buffer.source}] = {buffer.source, buffer.dtype, buffer.shape};
        Host::walk(function.body, [&](const Host::Statement& statement) {
            const auto* read = std::get_if<Host::ReadExtent>(&statement.node);
            if (read && read->fills_state) fills.insert(read->dimension);
        });
    }
    for (const auto& [place, tensor] : tensors) metadata.states.push_back({tensor, place.first});
    std::ranges::copy_if(program.dimensions, std::back_inserter(metadata.capacities),
                         [&](const Dimension& dimension) { return fills.contains(dimension.name); });
}

/// What each needs, and a workspace that is enough for all.
void describe_variants(std::span<const Variant> variants, Metadata& metadata) {
    metadata.extensions = extensions_of(variants);
    for (const auto& [program, target] : variants) {
        if (!metadata.extensions.empty()) metadata.needs.push_back(bits_among(metadata.extensions, target));
        for (size_t i = 0; i < program.functions.size(); ++i) {
            const Host::Function& function = program.functions[i];
            Metadata::Entrypoint& entry = metadata.entrypoints[i];
            entry.shared_bytes = std::max(entry.shared_bytes, bound_of(function.shared_bytes, program, function));
            entry.worker_bytes = std::max(entry.worker_bytes, bound_of(function.worker_bytes, program, function));
        }
    }
}

}  // namespace

Metadata describe(const Compilation& compilation, const PipelineOptions& pipeline, const std::string& name) {
    const Record& record = compilation.record;
    const Program& program = compilation.program;
    Metadata metadata{name, MLN_VERSION, record.triple, record.cpus, program.dimensions, compilation.constants.bytes};
    metadata.volatile_offset = compilation.constants.volatile_offset;
    metadata.volatile_bytes = compilation.constants.volatile_bytes;
    metadata.operators = custom_operators(compilation.graph);
    Kernels kernels;
    for (const Kernel& kernel : program.kernels) kernels[kernel.name] = &kernel;
    for (const Host::Function& function : program.functions)
        metadata.entrypoints.push_back(describe(function, compilation, kernels));
    for (size_t i = 0; i < metadata.entrypoints.size(); ++i)
        add_encodings(metadata.entrypoints[i], compilation.graph, compilation.graph.entrypoints()[i].region);
    describe_state(program, metadata);
    describe_variants(variants_of(compilation, pipeline), metadata);
    std::erase_if(metadata.dimensions, std::mem_fn(&Dimension::found));
    if (uses_gpu(program))
        metadata.gpu =
            Metadata::Gpu{record.cuda, pipeline.ordinal, pipeline.target.simulated, device_constant_bytes(program)};
    return metadata;
}

Metadata describe_without_graph(const std::string& name, const std::string& triple) {
    return {name, MLN_VERSION, triple};
}

}  // namespace Mln
