#include "driver/new_package.hpp"

#include <array>

#include "driver/arrays.hpp"
#include "manifest/manifest.hpp"
#include "runtime/npy.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_text = R"(# mlnc build
# mlnc run build/{1}.mln -i input.npy -o build
[package]
name = "{0}"
version = "0.1.0"

[build.graph]
toolchain = "cpp"
sources = ["src/model.cpp"]
exports = ["graph"]

[weights]
path = "weights.safetensors"

[dimensions]
batch = {{ max = 8 }}

[policies."model"]
dtype = "f32"
)";

constexpr const char* source_text =
    R"(// One layer, from 3 features to 2. Its weights are "layer.weight" and "layer.bias" in the checkpoint.
#include <mln/sdk/sdk.hpp>

using namespace Mln::Sdk;

class Model final : public Module {
public:
    Model() { modules.insert<Nn::Linear>("layer", 3, 2); }

    Tensor forward(const Tensor& x) {
        return operations.insert<Functional::ReLU>(modules.forward<Nn::Linear>("layer", x));
    }

    std::vector<Specialization> specializations() const override {
        const Tensor x("x", Mln::DType::Float32, {"batch", 3});
        return {{.inputs = {x}}};
    }

    std::vector<Tensor> graph(std::span<const Tensor> inputs) override { return {forward(inputs[0]).named("y")}; }
};

PUBLISH(graph, Model{})
)";

template <typename T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string weights() {
    std::string header = R"({"layer.weight":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]},)"
                         R"("layer.bias":{"dtype":"F32","shape":[2],"data_offsets":[24,32]}})";
    header.append((8 - header.size() % 8) % 8, ' ');
    const std::array<float, 8> values{1, 1, 1, -1, 0, 1, 0.5, -0.5};
    return bytes_of(uint64_t{header.size()}) + header + bytes_of(values);
}

Runtime::Tensor sample_input() {
    Runtime::Tensor input = zeros(DType::Float32, {1, 3});
    for (size_t i = 0; i < element_count(input); ++i) set_element(input, i, static_cast<double>(i + 1));
    return input;
}

std::string name_for(const Path& folder) {
    const Path whole = (fs::current_path() / folder / "").lexically_normal();
    std::string name = whole.parent_path().filename();
    if (is_package_name(name)) return name;
    throw Error(Diagnostic{quote(name) + " cannot name a package",
                           {},
                           {"it names C symbols, so use only ASCII letters, digits, _, - and ."}});
}

void require_vacant(const Path& folder) {
    std::error_code error;
    if (!exists(fs::symlink_status(folder, error)) || (is_directory(folder, error) && is_empty(folder, error))) return;
    throw Error(Diagnostic{fmt::format("{} already exists, and is not an empty folder", folder.string()),
                           {},
                           {"choose another name: mlnc new overwrites nothing"}});
}

}  // namespace

std::vector<Path> new_package(const Path& folder) {
    if (folder.empty()) fail("the package needs a name");
    const std::string name = name_for(folder);
    require_vacant(folder);
    const TemporaryFolder staging(folder);
    const Path& top = staging.path();
    create_directory(top / "src");
    write_file(top / "synps.toml", fmt::format(manifest_text, name, make_identifier(name)));
    write_file(top / "src/model.cpp", source_text);
    write_file(top / "weights.safetensors", weights());
    write_npy(top / "input.npy", sample_input().view());
    write_file(top / ".gitignore", "build/\n");
    staging.publish();
    return {folder / "synps.toml", folder / "src/model.cpp", folder / "weights.safetensors", folder / "input.npy",
            folder / ".gitignore"};
}

}  // namespace Mln
