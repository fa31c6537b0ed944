#include "runtime/cuda/walk_model.hpp"

#include <array>

#include "artifact/artifact.hpp"
#include "runtime/tiny_model.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

Metadata::Port on_device(std::string name, DType dtype, Shape shape) {
    return {.name = std::move(name), .dtype = dtype, .shape = std::move(shape), .device = Device::Cuda};
}

std::vector<Metadata::Entrypoint> entrypoints() {
    const Index n = Index::variable("n");
    const Metadata::Port x = on_device("x", DType::Float32, {n});
    Dimension kept{"kept", 0, 64};
    kept.found = true;
    return {{.name = "forward",
             .inputs = {x, {"steps", DType::Int64, {}}},
             .outputs = {on_device("y", DType::Float32, {n}), on_device("calls", DType::Int64, {})},
             .state_bytes = 8,
             .calls = {{"add", {"model.add"}, n, Device::Cuda}, {"count", {"model.count"}, 1, Device::Cuda}}},
            {.name = "select",
             .inputs = {x, {"least", DType::Float32, {}}},
             .outputs = {on_device("large", DType::Float32, {Index::variable("kept")}),
                         {"others", DType::Int64, {}},
                         {"kept", DType::Int64, {}}},
             .found = {kept}}};
}

}  // namespace

Path WalkModel::write(const Path& folder) const {
    std::array<float, MLN_ALIGNMENT / sizeof(float) + 1> weights{};
    weights.back() = 10;
    const Metadata metadata{.name = "walk",
                            .triple = this_machines_triple(),
                            .cpus = {"some-cpu"},
                            .dimensions = {{"n", 0, 1 << 24}},
                            .weight_bytes = sizeof weights,
                            .entrypoints = entrypoints(),
                            .gpu = gpu};

    const std::string image = ptx.empty() ? read_file(MLN_WALK_KERNELS) : ptx;
    write_file(folder / "image", image);
    const std::string code = compile_shared(
        MLN_SOURCE_DIR "/test/runtime/cuda/walk_model.c",
        {std::string("-I") + MLN_SOURCE_DIR + "/include", fmt::format("-DIMAGE=\"{}\"", (folder / "image").string()),
         fmt::format("-DIMAGE_BYTES={}", image.size()), fmt::format("-DSHARED_BYTES={}", shared_bytes)});
    ArtifactWriter artifact(folder / "walk.mln", metadata, code);
    artifact.write_weights({reinterpret_cast<const char*>(weights.data()), sizeof weights});
    artifact.close();
    return folder / "walk.mln";
}

}  // namespace Mln
