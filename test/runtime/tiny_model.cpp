#include "runtime/tiny_model.hpp"

#include <sys/utsname.h>

#include "artifact/artifact.hpp"
#include "artifact/c_header.hpp"
#include "support/diagnostic.hpp"
#include "support/process.hpp"

namespace Mln {

std::string compile_shared(const Path& source, const std::vector<std::string>& flags) {
    const TemporaryFolder folder;
    const Path object = folder.path() / "code.so";
    std::vector<std::string> command{MLN_CC, "-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"};
    command.insert(command.end(), {source, "-o", object});
    command.insert(command.end(), flags.begin(), flags.end());
    if (const ProcessResult result = run_process(command); !result.succeeded()) bug("{}", result.errors);
    return read_file(object);
}

std::string this_machines_triple() {
    utsname system{};
    uname(&system);
    return std::string(system.machine) + "-linux-gnu";
}

Path TinyModel::write(const Path& folder) const {
    const Index batch = Index::variable("batch");
    const std::string_view weights(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(float));
    Metadata metadata{
        .name = "tiny",
        .triple = triple.empty() ? this_machines_triple() : triple,
        .cpus = {"some-cpu"},
        .dimensions = {{"batch", 0, 64}},
        .weight_bytes = std::ssize(weights),
        .entrypoints = {{.name = "forward",
                         .inputs = {{"x", DType::Float32, {batch, 3}}, {"ids", DType::Int64, {batch}}},
                         .outputs = {{"y", DType::Float32, {batch, 3}}, {"calls", DType::Int64, {}}},
                         .state_bytes = 8,
                         .shared_bytes = 768,
                         .calls = {{"lookup", {"model.table", "model.add"}, 3 * batch}, {"scale", {"model.mul"}, 7}}}}};
    if (has_twin) metadata.entrypoints.emplace_back(Metadata::Entrypoint(metadata.entrypoints.front())).name = "twin";
    write_file(folder / "tiny.h", c_header(metadata));
    const std::string code = compile_shared(MLN_SOURCE_DIR "/test/runtime/tiny_model.c",
                                            {"-I", folder, fmt::format("-DINIT_STATUS={}", init_status)});
    ArtifactWriter artifact(folder / "tiny.mln", metadata, code, application);
    artifact.write_weights(weights);
    artifact.close();
    return folder / "tiny.mln";
}

}  // namespace Mln
