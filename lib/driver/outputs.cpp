#include "driver/outputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "application/operators.hpp"
#include "artifact/artifact.hpp"
#include "artifact/c_header.hpp"
#include "codegen/compile.hpp"
#include "codegen/link.hpp"
#include "codegen/weights_section.hpp"
#include "driver/budget.hpp"
#include "driver/describe.hpp"
#include "driver/microcontroller.hpp"
#include "driver/overwriting.hpp"
#include "driver/weights.hpp"
#include "graph/custom.hpp"
#include "report/file_hashes.hpp"
#include "report/page/journal.hpp"
#include "report/placement_summary.hpp"
#include "report/report.hpp"
#include "schedule/memory_plan.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

struct Generated {
    Code code;
    std::optional<WeightRecipes> recipes;
};

/// Compiles the model's code and its weights' recipes.
Generated generate(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                   const OutputOptions& options) {
    Generated generated;
    generated.code = compile(variants_of(compilation, pipeline), options.name,
                             {options.emits("ll"), options.emits("asm") || options.journal, compilation.constants.bytes,
                              custom_calls(compilation.graph), pipeline.jobs, options.is_cached});
    generated.recipes.emplace(compilation.constants, compilation.graph, checkpoint,
                              CodeOptions{.jobs = pipeline.jobs, .is_cached = options.is_cached});
    if (options.journal) {
        options.journal->assembly = generated.code.assembly;
        options.journal->ptx = generated.code.ptx;
    }
    return generated;
}

/// Writes the report, which has the hashes of the other files and so comes last.
StagedBuild finish(std::unique_ptr<const TemporaryFolder> staging, BuildResult result, const OutputOptions& options,
                   size_t jobs) {
    const std::string report = options.name + ".report.json";
    std::vector<Path> others;
    for (const Path& file : result.files) {
        refuse_if_input(file, options.inputs);
        if (file.filename() != report) others.push_back(staging->path() / file.filename());
    }
    result.report = with_file_hashes(result.report, others, options.inputs, jobs);
    result.inputs = options.inputs;
    write_file(staging->path() / report, result.report + "\n");
    return {std::move(result), std::move(staging)};
}

}  // namespace

bool OutputOptions::emits(std::string_view kind) const {
    return std::ranges::count(emit, kind) > 0;
}

void StagedBuild::publish() const {
    staging->publish();
    // Or Make would find a file that was already right older than an input that was only touched, and build for ever.
    for (const Path& file : result.files)
        if (utimensat(AT_FDCWD, file.c_str(), nullptr, 0) != 0) fail_to("write", file);
}

Path write_only_artifact(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                         const Path& folder) {
    const OutputOptions options{"model"};
    Path artifact = folder / "model.mln";
    auto [code, recipes] = generate(compilation, checkpoint, pipeline, options);
    const Metadata metadata = describe(compilation, pipeline, options.name);
    ArtifactWriter writer(artifact, metadata, link_shared(code.object),
                          pipeline.providers ? pipeline.providers->application_for(metadata.operators) : Application());
    recipes->run(pipeline.jobs, [&](std::string_view piece) { writer.write_weights(piece); });
    writer.close();
    return artifact;
}

StagedBuild stage_outputs(const Compilation& compilation, const Checkpoint& checkpoint, const PipelineOptions& pipeline,
                          const OutputOptions& options) {
    Metadata metadata = describe(compilation, pipeline, options.name);
    for (size_t i = 0; i < options.logical_names.size(); ++i)
        metadata.entrypoints.at(i).logical_name = options.logical_names[i];
    if (pipeline.target.traits.is_small) require_32_bit_sizes(metadata);
    const BudgetCheck budget(options, compilation.graph, metadata, pipeline.target);
    auto staging = std::make_unique<const TemporaryFolder>(options.folder);
    announce({"generating code"});
    auto [code, recipes] = generate(compilation, checkpoint, pipeline, options);
    metadata.stack_bytes = code.stack_bytes;

    BuildResult result{{},
                       report_json(metadata, compilation.record, options.formats, live_bytes(compilation.program),
                                   options.application.parts, compilation.tuning),
                       placement_summary(metadata),
                       compilation.tuning ? text_of(*compilation.tuning) : ""};
    const auto output = [&](const char* suffix) {
        result.files.push_back(options.folder / (options.name + suffix));
        return staging->path() / result.files.back().filename();
    };
    announce({"writing the weights"});
    const Path object = output(".o");
    FileWriter object_file(object);
    object_file.write(object_before_weights(code.object, metadata.weight_bytes));
    write_file(output(".h"), c_header(metadata));
    ArtifactWriter artifact(output(".mln"), metadata, link_shared(code.object), options.application.parts);
    recipes->run(pipeline.jobs, [&](std::string_view piece) {
        object_file.write(piece);
        artifact.write_weights(piece);
    });
    object_file.close();
    artifact.close();
    budget.check_size(staging->path() / (options.name + (pipeline.target.traits.is_small ? ".o" : ".mln")));
    write_file(output(".record.json"), to_json(compilation.record));
    output(".report.json");
    if (metadata.gpu) write_file(output(".ptx"), code.ptx);
    if (options.emits("ll")) write_file(output(".ll"), code.llvm_ir);
    if (options.emits("ll") && metadata.gpu) write_file(output(".device.ll"), code.device_llvm_ir);
    if (options.emits("asm")) write_file(output(".s"), code.assembly);
    if (options.emits("so")) link_shared(object, output(".so"));

    return finish(std::move(staging), std::move(result), options, pipeline.jobs);
}

StagedBuild stage_outputs(const std::string& triple, const OutputOptions& options) {
    const Metadata metadata = describe_without_graph(options.name, triple);
    auto staging = std::make_unique<const TemporaryFolder>(options.folder);
    const std::string artifact = options.name + ".mln", report = options.name + ".report.json";
    BuildResult result{{options.folder / artifact, options.folder / report},
                       report_json(metadata, {}, {}, {}, options.application.parts)};
    ArtifactWriter(staging->path() / artifact, metadata, "", options.application.parts).close();
    BudgetCheck(options).check_size(staging->path() / artifact);
    return finish(std::move(staging), std::move(result), options, 1);
}

}  // namespace Mln
