#include "driver/outputs.hpp"

#include <algorithm>

#include "artifact/artifact.hpp"
#include "artifact/c_header.hpp"
#include "codegen/compile.hpp"
#include "codegen/link.hpp"
#include "driver/describe.hpp"
#include "driver/weights.hpp"
#include "report/placement_summary.hpp"
#include "report/report.hpp"
#include "support/jobs.hpp"

namespace Mln {
namespace {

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
    write_artifact(artifact, describe(compilation, pipeline, options.name), link_shared(code.object), weights);
    return artifact;
}

BuildResult write_outputs(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                          const OutputOptions& options) {
    const TemporaryFolder staging(options.folder);
    const Path weights = staging.path() / "weights";
    const Code code = generate(compilation, checkpoint, pipeline, options, weights);

    const Metadata metadata = describe(compilation, pipeline, options.name);
    BuildResult result{{}, report_json(metadata, compilation.record, options.formats), placement_summary(metadata)};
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
    if (metadata.gpu) write_file(output(".ptx"), code.ptx);
    if (options.emits("ll")) write_file(output(".ll"), code.llvm_ir);
    if (options.emits("ll") && metadata.gpu) write_file(output(".device.ll"), code.device_llvm_ir);
    if (options.emits("asm")) write_file(output(".s"), code.assembly);
    if (options.emits("so")) link_shared(object, output(".so"));

    std::filesystem::remove(weights);
    staging.publish();
    return result;
}

}  // namespace Mln
