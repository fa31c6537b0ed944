#include <algorithm>

#include "frontend/onnx/walker.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// Enough for a shape, or a few settings.
constexpr int64_t most_frozen_elements = 64;

std::set<std::string> tensor_names(const Body& body) {
    std::set<std::string> names;
    for (const DeclaredTensor& input : body.inputs) names.insert(input.name);
    for (const Operation& operation : body.operations) {
        names.insert(operation.outputs.begin(), operation.outputs.end());
        for (const Body* subgraph : subgraphs_of(operation)) names.merge(tensor_names(*subgraph));
    }
    return names;
}

/// If the inputs are at fault, the user also hears of the operators that would be refused next.
Tensors begin(const File& file, Boundary& boundary, const SuppliedOperators& supplied) {
    try {
        return boundary.begin("forward", file.graph.inputs);
    } catch (const Error& error) {
        std::vector<Diagnostic> faults = error.diagnostics();
        try {
            Survey(file, supplied).check(file.graph, file.opsets);
        } catch (const Error& more) {
            faults.insert(faults.end(), more.diagnostics().begin(), more.diagnostics().end());
        }
        throw Error(std::move(faults));
    }
}

Item input_item(Context& context, const DeclaredTensor& declared, const Tensor& tensor) {
    if (declared.shape && std::ssize(*declared.shape) == tensor.rank())
        for (int64_t axis = 0; axis < tensor.rank(); ++axis)
            if (const std::string& name = (*declared.shape)[axis].name; !name.empty())
                context.named_extents.try_emplace(name, tensor.extent(axis));
    if (tensor.size().constant().value_or(most_frozen_elements + 1) <= most_frozen_elements)
        context.short_inputs.insert(declared.name);
    Item item = tensor;
    if (!context.builder.ignores_data(tensor)) item.inputs = {declared.name};
    return item;
}

/// Only tensors of plain types can leave a model.
Tensors output_tensors(const File& file, const Items& items) {
    Faults faults(file.opsets);
    for (size_t i = 0; i < items.size(); ++i) {
        if (items[i].is_tensor() && !items[i].widened_from) continue;
        const std::string& name = file.graph.outputs[i].name;
        const Unsupported fault(
            Diagnostic{fmt::format("the output {} is {}, which a compiled model cannot return", quote(name),
                                   items[i].widened_from  ? fmt::format("of type {}", items[i].widened_from->name)
                                   : items[i].is_absent() ? "an empty optional"
                                                          : "a sequence")});
        const auto gives_it = [&](const Operation& each) { return std::ranges::count(each.outputs, name) > 0; };
        const auto producer = std::ranges::find_if(file.graph.operations, gives_it);
        if (producer == file.graph.operations.end()) throw Unsupported(fault.diagnostics());
        faults.add(*producer, fault);
    }
    faults.raise();
    return flatten(items);
}

void import_file(const Path& path, Builder& builder, Boundary& boundary, const SuppliedOperators& supplied) {
    const File file = read_onnx(path);
    const Body& graph = file.graph;
    if (graph.outputs.empty()) fail("the model in {} has no outputs", path.string());
    Context context{file, builder, supplied, DataReader(path, file.external), ModulePaths(graph)};

    builder.source = {.path = ModulePaths::root};
    boundary.offer_bounds(tensor_names(graph));
    const Tensors tensors = begin(file, boundary, supplied);
    context.bounds = boundary.bounds();
    Items inputs;
    inputs.reserve(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) inputs.push_back(input_item(context, graph.inputs[i], tensors[i]));
    boundary.end(graph.outputs, output_tensors(file, Walker(context).run(inputs, every_output)));
}

}  // namespace
}  // namespace Mln::Onnx

void Mln::Import::import_onnx(const Path& file, Builder& builder, Boundary& boundary,
                              const SuppliedOperators& supplied) {
    Onnx::import_file(file, builder, boundary, supplied);
}
