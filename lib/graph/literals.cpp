// The elements of Const nodes: reading them, writing them, and computing with them at build time.
#include "graph/lower.hpp"
#include "graph/lower_kernel.hpp"
#include "loop/evaluate.hpp"
#include "loop/size.hpp"
#include "support/limits.hpp"

namespace Mln {

std::vector<Scalar> elements_of(const Node& constant) {
    std::vector<Scalar> elements;
    const DType dtype = constant.results[0].dtype;
    for (const int64_t integer : constant.integers("integers")) elements.push_back(convert(integer, dtype));
    for (const double real : std::get<std::vector<double>>(constant.attributes.at("reals")))
        elements.push_back(convert(real, dtype));
    return elements;
}

Attributes type_attributes(const TensorType& type) {
    Attributes attributes;  // A list in braces would be copied.
    attributes.emplace("dtype", std::string(name_of(type.dtype)));
    attributes.emplace("shape", type.shape);
    return attributes;
}

Attributes literal_attributes(const TensorType& type, const std::vector<Scalar>& elements) {
    Shape integers;
    std::vector<double> reals;
    for (const Scalar& element : elements) {
        const Scalar value = convert(element, type.dtype);
        if (is_float(type.dtype))
            reals.push_back(std::get<double>(value));
        else
            integers.emplace_back(std::get<int64_t>(value));
    }
    Attributes attributes = type_attributes(type);
    attributes.emplace("integers", std::move(integers));
    attributes.emplace("reals", std::move(reals));
    return attributes;
}

std::vector<Scalar> evaluate_node(const Graph& graph, NodeId id) {
    const LoweredKernel lowered = lower_kernel(graph, id);
    Limits::literal_steps.check(most_effort(lowered.kernel).steps, "it takes too long");
    std::vector<Elements> arguments(lowered.kernel.arguments.size());
    for (size_t i = 0; i < lowered.inputs.size(); ++i) arguments[i] = elements_of(graph.producer(lowered.inputs[i]));
    evaluate(lowered.kernel, {}, arguments);
    return arguments.back();
}

}  // namespace Mln
