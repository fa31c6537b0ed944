#include "frontend/onnx/paths.hpp"
#include "frontend/onnx/registry.hpp"

namespace Mln::Onnx {
namespace {

Summary::Weight weight_of(const std::string& name, const Data& data) {
    const ElementType& type = element_type(data.type);
    DeclaredTensor tensor{name, type.is_plain() ? type.dtype : std::nullopt, std::string(type.name)};
    tensor.shape.emplace();
    for (const int64_t extent : data.shape) tensor.shape->push_back({extent});
    return {tensor,
            data.sparse ? stored_bytes(data.sparse->values) + stored_bytes(data.sparse->indices) : stored_bytes(data)};
}

bool has_rule(const Operation& operation, const Opsets& opsets) {
    try {
        rule_for(operation, opsets);
        return true;
    } catch (const Error&) {
        return false;
    }
}

struct Summarizer {
    const File& file;
    ModulePaths paths;
    Summary summary;

    /// The nodes of a function have no path but that of each caller.
    void add(const Body& body, const Opsets& opsets, const std::optional<std::string>& enclosing) {
        for (const auto& [name, data] : body.initializers) summary.weights.push_back(weight_of(name, data));
        for (const Operation& operation : body.operations) {
            Summary::OperatorUse& use = summary.operators[operation.type];
            ++use.count;
            use.supported &= file.function_of(operation) != nullptr || has_rule(operation, opsets);
            const auto path = enclosing ? std::optional(paths.of_node(operation, *enclosing)) : std::nullopt;
            if (path) ++summary.paths[*path];
            for (const Body* subgraph : subgraphs_of(operation)) add(*subgraph, opsets, path);
            if (operation.type == "Constant") add_constant(operation);
        }
    }

    /// Some exporters write weights as nodes. Vectors of integers are shapes, and would only be noise.
    void add_constant(const Operation& operation) {
        for (const auto& [attribute, value] : operation.attributes) {
            const Data* data = std::get_if<Data>(&value);
            if (!data || data->shape.empty() || operation.outputs.empty()) continue;
            if (data->shape.size() > 1 || element_type(data->type).dtype != DType::Int64)
                summary.weights.push_back(weight_of(operation.outputs[0], *data));
        }
    }
};

Summary summarize(const File& file) {
    Summarizer summarizer{file, ModulePaths(file.graph)};
    summarizer.add(file.graph, file.opsets, ModulePaths::root);
    for (const auto& [name, function] : file.functions) summarizer.add(function.body, function.opsets, std::nullopt);

    Summary summary = std::move(summarizer.summary);
    summary.format = "ONNX";
    if (file.opsets.contains("")) summary.format += fmt::format(", opset {}", file.opsets.at(""));
    if (!file.producer.empty()) summary.format += ", from " + file.producer;
    summary.signatures = {{"forward", file.graph.inputs, file.graph.outputs}};
    return summary;
}

}  // namespace
}  // namespace Mln::Onnx

Mln::Import::Summary Mln::Import::summarize_onnx(const Path& file) {
    return Onnx::summarize(Onnx::read_onnx(file));
}
