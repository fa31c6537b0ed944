#include "driver/outputs.hpp"

#include <algorithm>

#include "artifact/artifact.hpp"
#include "artifact/c_header.hpp"
#include "codegen/compile.hpp"
#include "codegen/link.hpp"
#include "driver/jobs.hpp"
#include "driver/weights.hpp"
#include "report/report.hpp"
#include "schedule/memory_plan.hpp"

namespace Mln {
namespace {

Metadata::Entrypoint describe(const Host::Function& function, const Compilation& compilation) {
    const auto bound = [&](const Index& bytes) { return bound_of(bytes, compilation.program, function); };
    Metadata::Entrypoint entrypoint{
        function.name, {}, {}, bound(function.state_bytes), bound(function.shared_bytes), bound(function.worker_bytes)};
    for (const Host::Buffer& buffer : function.buffers) {
        if (buffer.storage == Host::Storage::Input)
            entrypoint.inputs.push_back({buffer.source, buffer.dtype, buffer.shape});
        if (buffer.storage == Host::Storage::Output)
            entrypoint.outputs.push_back({buffer.source, buffer.dtype, buffer.shape});
    }
    entrypoint.found = found_in_outputs(function, compilation.program.dimensions);
    Host::walk(function.body, [&](const Host::Statement& statement) {
        if (const auto* call = std::get_if<Host::Call>(&statement.node))
            entrypoint.calls.push_back(
                {call->kernel, call->origins,
                 bound_in_advance(compilation.float_operations.at(call->kernel), compilation.program.dimensions)});
        if (const auto* check = std::get_if<Host::Check>(&statement.node))
            entrypoint.checks.push_back({check->value, check->reason});
    });
    return entrypoint;
}

void add_scales(Metadata::Entrypoint& entrypoint, const Graph& graph, RegionId region) {
    auto input = entrypoint.inputs.begin(), output = entrypoint.outputs.begin();
    for (const NodeId id : graph.nodes(region)) {
        const Node& node = graph.node(id);
        if ((node.opcode != Opcode::Input && node.opcode != Opcode::Output) || node.integer("state") != 0) continue;
        Metadata::Port& port = node.opcode == Opcode::Input ? *input++ : *output++;
        if (const auto& quant = graph.type(node.operands.empty() ? Value{id} : node.operands[0]).quantparam)
            port = {port.name, port.dtype, port.shape, quant->scales, quant->zero_points, quant->axis};
    }
}

Metadata describe(const Compilation& compilation, const std::string& name) {
    const Record& record = compilation.record;
    Metadata metadata{
        name, MLN_VERSION, record.triple, record.cpus, compilation.program.dimensions, compilation.constants.bytes};
    for (const Host::Function& function : compilation.program.functions)
        metadata.entrypoints.push_back(describe(function, compilation));
    for (size_t i = 0; i < metadata.entrypoints.size(); ++i)
        add_scales(metadata.entrypoints[i], compilation.graph, compilation.graph.entrypoints()[i].region);
    std::erase_if(metadata.dimensions, std::mem_fn(&Dimension::found));
    return metadata;
}

/// Compiles the code while it writes the weights.
Code generate(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
              const OutputOptions& options, const Path& weights) {
    Code code;
    run_jobs(2, pipeline.jobs, [&](size_t job) {
        if (job == 0)
            code = compile(compilation.program, options.name, pipeline.target,
                           {options.emits("ll"), options.emits("asm")});
        if (job == 1) write_weights(weights, compilation.constants, compilation.graph, checkpoint);
    });
    return code;
}

}  // namespace

bool OutputOptions::emits(std::string_view kind) const {
    return std::ranges::count(emit, kind) > 0;
}

Path write_only_artifact(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                         const Path& folder) {
    const OutputOptions options{"model"};
    const Path weights = folder / "weights";
    Path artifact = folder / "model.mln";
    const Code code = generate(compilation, checkpoint, pipeline, options, weights);
    write_artifact(artifact, describe(compilation, options.name), link_shared(code.object), weights);
    return artifact;
}

BuildResult write_outputs(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                          const OutputOptions& options) {
    const TemporaryFolder staging(options.folder);
    const Path weights = staging.path() / "weights";
    const Code code = generate(compilation, checkpoint, pipeline, options, weights);

    const Metadata metadata = describe(compilation, options.name);
    BuildResult result{{}, report_json(metadata, compilation.record)};
    const auto output = [&](const char* suffix) {
        result.files.push_back(options.folder / (options.name + suffix));
        return staging.path() / result.files.back().filename();
    };
    const Path object = output(".o");
    write_object(object, code.object, weights);
    write_file(output(".h"), c_header(metadata));
    write_artifact(output(".mln"), metadata, link_shared(code.object), weights);
    write_file(output(".record.json"), to_json(compilation.record));
    write_file(output(".report.json"), result.report + "\n");
    if (options.emits("ll")) write_file(output(".ll"), code.llvm_ir);
    if (options.emits("asm")) write_file(output(".s"), code.assembly);
    if (options.emits("so")) link_shared(object, output(".so"));

    std::filesystem::remove(weights);
    staging.publish();
    return result;
}

}  // namespace Mln
