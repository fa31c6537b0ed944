// Traces a module in the test's own process, and shows the graph.
#pragma once

#include <mln/sdk/sdk.hpp>

#include "graph/text.hpp"
#include "sdk/tracer.hpp"
#include "support/error_of.hpp"

namespace Mln::Sdk {

using Tensors = std::vector<Tensor>;

inline Tensor f32(const char* name, Shape shape) {
    return {name, DType::Float32, std::move(shape)};
}

/// A root module that a test puts together from outside.
struct Root : Module {
    using Body = std::function<Tensors(std::span<const Tensor>)>;

    explicit Root(Tensors inputs) : signatures{{.inputs = std::move(inputs)}} {}
    std::vector<Specialization> specializations() const override { return signatures; }
    Tensors graph(std::span<const Tensor> inputs) override { return body(inputs); }

    Graph traced(Body new_body) {
        body = std::move(new_body);
        return trace(*this, signatures_of(*this), dimensions);
    }
    std::string fault(Body new_body) {
        return message_of([&] { traced(std::move(new_body)); });
    }

    std::vector<Specialization> signatures;
    std::vector<Dimension> dimensions{{"batch", 1, 8}};
    Body body;
};

/// One line for each node, as in "%3 model.add = ADD(%1, %2) f32[3]".
inline std::string outline(const Graph& graph) {
    std::string text = "\n";
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        const std::string operands = join_as(node.operands, [](Value each) { return Mln::text_of(each); });
        text += fmt::format("%{} {} = {}({})", id, node.name, name_of(node.opcode), operands);
        text += node.results.empty() ? "\n" : " " + Mln::text_of(node.results[0]) + "\n";
    }
    return text;
}

}  // namespace Mln::Sdk
