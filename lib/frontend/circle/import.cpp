// The two ways into the reader of TFLite and Circle.
#include "frontend/circle/operators.hpp"
#include "frontend/circle/walker.hpp"

namespace Mln::Import {

void import_circle(const Path& file, Builder& builder, Boundary& boundary, const SuppliedOperators& supplied) {
    const Circle::File model(file);
    Circle::Walker walker(model, builder, supplied);
    for (const Circle::Signature& signature : model.signatures) walker.import_signature(signature, boundary);
    if (!walker.faults().empty()) throw Error(walker.faults());
}

Summary summarize_circle(const Path& file) {
    const Circle::File model(file);
    Summary summary{.format = model.is_circle ? "Circle" : "TFLite"};
    if (!model.description.empty()) summary.format += ", " + model.description;
    for (const Circle::Signature& signature : model.signatures) {
        const Circle::Subgraph& main = model.subgraphs[signature.subgraph];
        summary.signatures.push_back({signature.name, main.declared(main.inputs), main.declared(main.outputs)});
    }
    std::set<const char*> counted;
    for (const Circle::Subgraph& subgraph : model.subgraphs) {
        for (const Circle::OperatorEntry& entry : subgraph.operators) {
            Summary::OperatorUse& use = summary.operators[entry.full_name()];
            use = {use.count + 1, Circle::find_rule(entry.name) != nullptr};
            ++summary.paths[subgraph.source_of(entry).path];
        }
        for (const Circle::TensorEntry& tensor : subgraph.tensors)
            if (!tensor.data.empty() && counted.insert(tensor.data.data()).second)
                summary.weights.push_back({tensor.declared(), std::ssize(tensor.data)});
    }
    return summary;
}

}  // namespace Mln::Import
