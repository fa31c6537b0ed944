#include "frontend/formats/activations.hpp"

#include <algorithm>

#include "frontend/formats/run_time_format.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// What a value follows from. Each outweighs those before it.
enum class Source { Literals, Weights, Data };

/// The float products of data and weights. Those of two activations, as in attention, have no weights to match.
std::vector<NodeId> products_with_weights(const Graph& graph) {
    std::map<NodeId, Source> sources;
    std::vector<NodeId> products;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        Source& source = sources[id] = node.opcode == Opcode::Input    ? Source::Data
                                       : node.opcode == Opcode::Weight ? Source::Weights
                                                                       : Source::Literals;
        for (const Value operand : node.operands) source = std::max(source, sources.at(operand.node));

        const bool sums_rows = node.opcode == Opcode::FullyConnected ||
                               (node.opcode == Opcode::BatchMatMul && node.integer("adjoint_left") == 0);
        if (sums_rows && is_float(graph.type(node.operands[0]).dtype) &&
            sources.at(node.operands[0].node) == Source::Data && sources.at(node.operands[1].node) == Source::Weights)
            products.push_back(id);
    }
    return products;
}

class Rounder {
public:
    Rounder(Graph& graph, Codecs& codecs) : graph_(graph), codecs_(codecs) {}

    void round(const Node& product, const Scheme& scheme) {
        const Value input = product.operands[0];
        const RunTimeFormat format(graph_, codecs_, scheme, SchemeSubject::Activations, graph_.type(input),
                                   "the activations of " + quote(product.path));
        if (format.changes_nothing()) return;
        // Common subexpressions would not do: -O0 has none, and nodes of different policies are never merged.
        std::vector<Value>& encoded = encoded_[{input, scheme.format.value, product.annotations.policy.device}];
        if (encoded.empty()) encoded = format.encode(input, product);
        graph_.set_operand(product.id, 0, format.decode(encoded, product));
    }

private:
    Graph& graph_;
    Codecs& codecs_;
    std::map<std::tuple<Value, std::string, Device>, std::vector<Value>> encoded_;
};

bool is_integer_coded(const Graph& graph, Value value) {
    return graph.producer(value).opcode == Opcode::BlockDequantize;
}

Diagnostic gains_nothing(std::span<const AppliedFormat> products) {
    std::set<std::string> paths;
    for (const AppliedFormat& each : products) paths.insert(each.path);
    const AppliedFormat& first = products.front();
    const std::string others = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
    return {fmt::format("the activations of {}{} are rounded to {}, but multiplied as floats", quote(first.path),
                        others, first.format),
            first.location,
            {"a product runs in integers only if its weights are integer codes too, as in q8 or q4",
             "give the weights such a format, or give these activations format = \"f32\""}};
}

}  // namespace

std::vector<AppliedFormat> apply_activation_formats(Model& model, Codecs& codecs, std::span<const PolicyRule> rules) {
    Graph& graph = model.graph;
    Rounder rounder(graph, codecs);
    std::vector<AppliedFormat> applied, in_floats;
    for (const NodeId id : products_with_weights(graph)) {
        const Node& product = graph.node(id);
        const std::optional<ResolvedScheme> resolved = resolve_scheme(rules, product.path, SchemeSubject::Activations);
        if (!resolved) continue;
        rounder.round(product, *resolved->scheme);
        const auto& [format, location] = resolved->format();
        applied.push_back({SchemeSubject::Activations, product.path, format, location});
        if (is_integer_coded(graph, product.operands[0]) && !is_integer_coded(graph, product.operands[1]))
            in_floats.push_back(applied.back());
    }
    if (!in_floats.empty()) model.warnings.push_back(gains_nothing(in_floats));
    return applied;
}

}  // namespace Mln
