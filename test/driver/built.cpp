#include "driver/built.hpp"

#include <malloc.h>

#include "driver/outputs.hpp"
#include "frontend/model.hpp"

namespace Mln::Test {
namespace {

/// Visits the elements as their C++ type.
void with_elements(Runtime::Tensor& tensor, const auto& visit) {
    switch (tensor.dtype()) {
        case DType::Float32: return visit(tensor.values<float>());
        case DType::Int64: return visit(tensor.values<int64_t>());
        case DType::Int32: return visit(tensor.values<int32_t>());
        case DType::Int8: return visit(tensor.values<int8_t>());
        case DType::UInt8:
        case DType::Bool: return visit(tensor.values<uint8_t>());
        default: bug("these tests have no arrays of {}", name_of(tensor.dtype()));
    }
}

Runtime::Tensor to_tensor(const Array& array) {
    Runtime::Tensor tensor(array.dtype, array.shape);
    with_elements(tensor, [&](auto elements) { std::copy(array.values.begin(), array.values.end(), elements.data()); });
    return tensor;
}

/// The tensors start at odd addresses, as they may in a safetensors file.
Checkpoint random_checkpoint(const Graph& graph, const Path& folder) {
    Checkpoint checkpoint;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Weight) continue;
        const DType dtype = is_float(node.results[0].dtype) ? DType::Float32 : node.results[0].dtype;
        const Runtime::Tensor tensor = to_tensor(random_array(node.text("key"), node.integers("shape"), dtype));
        const Path file = folder / std::to_string(id);
        write_file(file,
                   " " + std::string(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()));
        const MappedFile mapping(file);
        checkpoint.tensors.emplace(node.text("key"), StoredTensor{std::string(name_of(dtype)), dtype, tensor.shape(),
                                                                  mapping.bytes().substr(1), mapping.owner(), file});
    }
    return checkpoint;
}

/// While it lives, new memory holds floats near the largest.
struct Poison {
    Poison() { mallopt(M_PERTURB, 0x80); }
    ~Poison() { mallopt(M_PERTURB, 0); }
};

}  // namespace

PipelineOptions optimised() {
    return {find_target()};
}

PipelineOptions plain() {
    const std::vector<std::string> passes = optional_passes();
    return {find_target(), {passes.begin(), passes.end()}};
}

PipelineOptions simulated(PipelineOptions options) {
    options.target.simulated = true;
    return options;
}

Graph on_cuda(Graph graph) {
    edit_policies(graph, [](NodePolicy& policy) { policy.device = Device::Cuda; });
    return graph;
}

Compilation compile_graph(const Graph& graph, const PipelineOptions& options) {
    Dumps none;
    return run_pipeline(graph, options, none);
}

Runtime::Model build_model(const Compilation& compilation, const PipelineOptions& options) {
    const TemporaryFolder folder;
    return build_model(compilation, random_checkpoint(compilation.graph, folder.path()), options);
}

Runtime::Model build_model(const Compilation& compilation, const Checkpoint& weights, const PipelineOptions& options) {
    const TemporaryFolder folder;
    stage_outputs(compilation, weights, options, {"model", folder.path()}).publish();
    return Runtime::Model(folder.path() / "model.mln");
}

std::vector<Array> run(Runtime::Session& session, const std::vector<Array>& inputs, std::string_view entrypoint) {
    std::vector<Runtime::Tensor> tensors;
    std::vector<Runtime::TensorView> views;
    views.reserve(inputs.size());
    for (const Array& input : inputs) views.push_back(tensors.emplace_back(to_tensor(input)).view());
    const Poison poison;
    std::vector<Array> outputs;
    for (Runtime::Tensor& tensor : session.run(views, entrypoint)) {
        Array& output = outputs.emplace_back(Array{tensor.shape(), {}, tensor.dtype()});
        with_elements(tensor, [&](auto elements) { output.values.assign(elements.begin(), elements.end()); });
    }
    return outputs;
}

}  // namespace Mln::Test
